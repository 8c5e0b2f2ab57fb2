/* Tracks which kernels each executable graph runs, and counts its replays. */
#include "record/cuda/graphs.h"

#include "record/core/caller_state.h"
#include "record/core/context.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "record/cuda/captures.h"
#include "record/cuda/graph_nodes.h"
#include "record/cuda/resources.h"

/* A graph that keeps getting new launch configurations would fill the trace with its versions.
 * Past these sizes, a replay of a new version adds to its kernels' counters instead. */
enum {
    GRAPH_BYTES = 160 << 10,
    GRAPH_BYTES_WITH_CONTEXTS = 16 << 20
};

struct exec {
    struct graph_listing listing;
    struct index position_of_node; /* counts from 1, and is built when first needed */
    struct trace_graph *content;   /* NULL after a change */
    uint32_t generation;
};

TABLE static struct index execs;
static uint64_t bytes_spent;

/* A forked child cannot use its parent's graphs, nor their refs. */
static struct exec *exec_of(const void *handle)
{
    struct exec *exec = index_pointer(&execs, digest_of_pointer(handle));
    return exec && exec->generation == fork_generation() ? exec : NULL;
}

static void invalidate_replays(void)
{
    __atomic_fetch_add(&shared_state.graph_epoch, 1, __ATOMIC_SEQ_CST);
}

static void changed(struct exec *exec)
{
    free(exec->content);
    exec->content = NULL;
    invalidate_replays();
}

void record_graph_ending(CUgraphExec handle)
{
    KEEP_CALLER_STATE();
    LOCKED();
    struct exec *exec = index_remove(&execs, digest_of_pointer(handle)).pointer;
    if (exec) {
        free(exec->content);
        index_free(&exec->position_of_node);
        free(exec->listing.nodes.items);
        free(exec);
    }
    invalidate_replays();
}

void record_graph_instantiated(CUgraphExec handle, CUgraph graph, unsigned long long flags)
{
    if (!process_record())
        return;
    KEEP_CALLER_STATE();
    if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH)
        note_gap(TRACE_GAP_DEVICE_GRAPHS);
    struct graph_listing listing;
    graph_list(&listing, graph, true);

    record_graph_ending(handle);
    LOCKED();
    captures_add_contexts(&listing);
    struct exec *exec = calloc(1, sizeof *exec);
    if (exec && remember_pointer(&execs, digest_of_pointer(handle), exec)) {
        *exec = (struct exec){.listing = listing, .generation = fork_generation()};
    } else {
        free(exec);
        free(listing.nodes.items);
    }
}

static void mark_unlisted(struct exec *exec)
{
    exec->listing.flags |= TRACE_GRAPH_UNLISTED;
    changed(exec);
}

/* Nodes are named by their handles in the graph that was instantiated, also after an update. */
static struct graph_node *node_of(struct exec *exec, CUgraphNode handle)
{
    for (size_t i = exec->position_of_node.count; i < exec->listing.nodes.count; i++) {
        struct digest key = digest_of_pointer(exec->listing.nodes.items[i].handle);
        if (!remember_number(&exec->position_of_node, key, i + 1)) {
            mark_unlisted(exec);
            break;
        }
    }
    uint64_t position = index_number(&exec->position_of_node, digest_of_pointer(handle));
    return position ? &exec->listing.nodes.items[position - 1] : NULL;
}

static void set_entry(struct exec *exec, struct graph_node *node, struct trace_graph_entry entry)
{
    if (memcmp(&node->runs, &entry, sizeof entry) != 0) {
        node->runs = entry;
        changed(exec);
    }
}

/* An update changes what nodes run, and leaves disabled nodes disabled. */
static void update(struct exec *exec, CUgraphNode child, const struct graph_listing *listing)
{
    struct graph_node *nodes = exec->listing.nodes.items;
    size_t count = exec->listing.nodes.count;
    if (child) {
        struct graph_node *parent = node_of(exec, child);
        nodes = parent ? parent + 1 : NULL;
        count = parent ? parent->nested : 0;
    }
    if (count != listing->nodes.count || listing->flags & TRACE_GRAPH_UNLISTED) {
        mark_unlisted(exec);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        nodes[i].is_kernel = listing->nodes.items[i].is_kernel;
        set_entry(exec, &nodes[i], listing->nodes.items[i].runs);
    }
}

void record_graph_updated(CUgraphExec handle, CUgraphNode child, CUgraph graph)
{
    if (!process_record())
        return;
    KEEP_CALLER_STATE();
    struct graph_listing listing;
    graph_list(&listing, graph, true);
    LOCKED();
    captures_add_contexts(&listing);
    struct exec *exec = exec_of(handle);
    if (exec)
        update(exec, child, &listing);
    free(listing.nodes.items);
}

void record_graph_kernel_set(CUgraphExec handle, CUgraphNode node_handle,
                             const CUDA_KERNEL_NODE_PARAMS_v2 *params)
{
    if (!process_record())
        return;
    KEEP_CALLER_STATE();
    struct trace_graph_entry entry = graph_entry_of(params);
    /* The driver ignores `ctx` when `func` is set, so it may then hold anything. */
    resources_record_node(entry.kernel, params, params->func ? NULL : params->ctx);
    LOCKED();
    struct exec *exec = exec_of(handle);
    struct graph_node *node = exec ? node_of(exec, node_handle) : NULL;
    /* An unknown node is inside a conditional node, so the count is a lower bound already. */
    if (node) {
        entry.context = node->runs.context;
        set_entry(exec, node, entry);
    }
}

void record_graph_node_enabled(CUgraphExec handle, CUgraphNode node_handle, bool enabled)
{
    KEEP_CALLER_STATE();
    LOCKED();
    struct exec *exec = exec_of(handle);
    struct graph_node *node = exec ? node_of(exec, node_handle) : NULL;
    if (node && node->disabled == enabled) {
        node->disabled = !enabled;
        changed(exec);
    }
}

static int compare_entries(const void *a, const void *b)
{
    return memcmp(a, b, offsetof(struct trace_graph_entry, times));
}

/* Entries are sorted and merged, so that graphs that run the same kernels share one record. */
static const struct trace_graph *content_of(struct exec *exec)
{
    if (!exec || exec->content)
        return exec ? exec->content : NULL;
    struct trace_graph *graph =
        malloc(sizeof *graph + exec->listing.nodes.count * sizeof *graph->entries);
    if (!graph)
        return NULL;
    size_t count = 0;
    vector_each(node, &exec->listing.nodes)
        if (node->is_kernel && !node->disabled)
            graph->entries[count++] = node->runs;
    qsort(graph->entries, count, sizeof *graph->entries, compare_entries);

    *graph = (struct trace_graph){.flags = exec->listing.flags};
    for (size_t i = 0; i < count; i++) {
        if (graph->count && !compare_entries(&graph->entries[graph->count - 1], &graph->entries[i]))
            graph->entries[graph->count - 1].times++;
        else
            graph->entries[graph->count++] = graph->entries[i];
    }
    exec->content = graph;
    return graph;
}

long graph_kernel_count(const void *handle)
{
    LOCKED();
    const struct trace_graph *graph = content_of(exec_of(handle));
    long kernels = graph ? 0 : -1;
    for (uint32_t i = 0; graph && i < graph->count; i++)
        kernels += graph->entries[i].times;
    return kernels;
}

static void count_kernel_by_kernel(const struct trace_graph *graph, struct trace_cell cell)
{
    struct trace_graph empty = {.flags = graph->flags};
    cell.subject = define(TRACE_GRAPH, &empty, sizeof empty);
    struct counter replays = counter_for((struct trace_cell){.subject = cell.subject});
    if (replays.count) {
        counter_add(replays, 1);
    } else {
        tally(TRACE_TALLY_LOST_REPLAYS, 1);
        if (graph->flags)
            note_gap(TRACE_GAP_PARTIAL_GRAPHS);
    }

    trace_ref replay_context = cell.context;
    cell.outcome = TRACE_RAN_IN_GRAPH;
    for (uint32_t i = 0; i < graph->count; i++) {
        cell.subject = graph->entries[i].kernel;
        cell.config = graph->entries[i].config;
        cell.context = context_joined(replay_context, graph->entries[i].context);
        counter_add(kernel_counter(cell), graph->entries[i].times);
    }
}

struct counter graph_replay(const void *handle, struct trace_cell cell)
{
    static const struct trace_graph unknown = {.flags = TRACE_GRAPH_UNLISTED};
    const struct trace_graph *graph = content_of(exec_of(handle));
    if (!graph)
        graph = &unknown;
    size_t size = sizeof *graph + graph->count * sizeof *graph->entries;

    struct counter counter = {0};
    uint64_t used = record_header()->used;
    uint64_t share = captures_have_contexts() ? GRAPH_BYTES_WITH_CONTEXTS : GRAPH_BYTES;
    if (bytes_spent < share && record_fullness() < 0.5) {
        cell.subject = define(TRACE_GRAPH, graph, size);
        counter = counter_for(cell);
        bytes_spent += record_header()->used - used;
    } else {
        cell.subject = defined(TRACE_GRAPH, graph, size);
        if (cell.subject)
            counter = counter_if_any(cell);
    }
    if (!counter.count)
        count_kernel_by_kernel(graph, cell);
    return counter;
}
