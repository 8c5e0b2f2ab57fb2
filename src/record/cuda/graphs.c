/* Tracks which kernels each executable graph runs, and counts its replays. */
#include "record/cuda/graphs.h"

#include "record/core/budget.h"
#include "record/core/caller_state.h"
#include "record/core/context.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "record/cuda/captures.h"
#include "record/cuda/graph_nodes.h"
#include "record/cuda/last_launch.h"
#include "record/cuda/resources.h"

enum {
    FREE_BYTES = 128 << 10,
    ENTRIES_PER_DETAIL = 32 /* a graph's cell makes work for the reader with each entry */
};

/* A graph is recorded in full if there is room, and else without its launch configurations. The
 * versions of a graph that keeps getting new grids then share one record. */
enum form {
    IN_FULL,
    WITHOUT_CONFIGS,
    FORMS
};

struct exec {
    struct graph_listing listing;
    struct index position_of_node; /* counts from 1, and is built when first needed */
    struct version {
        struct digest digest; /* unknown after a change */
        size_t size;
        trace_ref ref;
    } versions[FORMS];
    uint32_t generation;
    CUgraph source; /* NULL once that is destroyed, and the nodes are merged */
};

TABLE static struct index execs, newest_of_source;
static size_t live_nodes;
/* In bytes. They grow with the graphs that the program keeps, however many those are. */
static struct budget budgets[FORMS] = {{.step = 32 << 10}, {.step = 32 << 10}};

static void add_live_nodes(ssize_t count)
{
    live_nodes += count;
    graph_set_live_nodes(live_nodes);
    for (enum form form = 0; form < FORMS; form++)
        budgets[form].free = FREE_BYTES + 4 * live_nodes * sizeof(struct trace_graph_entry);
}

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
    memset(exec->versions, 0, sizeof exec->versions);
    invalidate_replays();
}

void record_graph_ending(CUgraphExec handle)
{
    KEEP_CALLER_STATE();
    LOCKED();
    struct exec *exec = index_remove(&execs, digest_of_pointer(handle)).pointer;
    if (exec) {
        if (index_pointer(&newest_of_source, digest_of_pointer(exec->source)) == exec)
            index_remove(&newest_of_source, digest_of_pointer(exec->source));
        add_live_nodes(-(ssize_t)exec->listing.nodes.count);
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
        *exec = (struct exec){.listing = listing, .generation = fork_generation(), .source = graph};
        remember_pointer(&newest_of_source, digest_of_pointer(graph), exec);
        add_live_nodes((ssize_t)listing.nodes.count);
    } else {
        free(exec);
        free(listing.nodes.items);
    }
}

/* A server may keep half a million nodes. Once their handles are gone, none can be changed alone.
 */
void record_graph_source_ending(CUgraph graph)
{
    KEEP_CALLER_STATE();
    LOCKED();
    struct exec *exec = index_remove(&newest_of_source, digest_of_pointer(graph)).pointer;
    if (!exec)
        return;
    vector_each(node, &exec->listing.nodes)
        if (node->disabled)
            return;
    size_t before = exec->listing.nodes.count;
    exec->source = NULL;
    index_free(&exec->position_of_node);
    graph_merge_nodes(&exec->listing);
    add_live_nodes((ssize_t)(exec->listing.nodes.count - before));
}

static void mark_unlisted(struct exec *exec)
{
    exec->listing.flags |= TRACE_GRAPH_UNLISTED;
    changed(exec);
}

/* Nodes are named by their handles in the graph that was instantiated, also after an update. */
static struct graph_node *node_of(struct exec *exec, CUgraphNode handle)
{
    if (!exec->source) {
        mark_unlisted(exec);
        return NULL;
    }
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

static void set_entry(struct exec *exec, struct graph_node *node, struct node_kernel entry)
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
        count = parent ? parent->further : 0;
    }
    if (count != listing->nodes.count || listing->flags & TRACE_GRAPH_UNLISTED) {
        mark_unlisted(exec);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if (nodes[i].is_kernel != listing->nodes.items[i].is_kernel)
            changed(exec);
        nodes[i].is_kernel = listing->nodes.items[i].is_kernel;
        set_entry(exec, &nodes[i], listing->nodes.items[i].runs);
    }
}

/* The two listings change places. */
static void update_merged(struct exec *exec, struct graph_listing *listing)
{
    struct graph_listing old = exec->listing;
    graph_merge_nodes(listing);
    listing->flags |= old.flags;
    if (listing->flags != old.flags || listing->nodes.count != old.nodes.count ||
        (old.nodes.count && memcmp(listing->nodes.items, old.nodes.items,
                                   old.nodes.count * sizeof *old.nodes.items) != 0))
        changed(exec);
    add_live_nodes((ssize_t)(listing->nodes.count - old.nodes.count));
    exec->listing = *listing;
    *listing = old;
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
    if (exec && !exec->source && !child)
        update_merged(exec, &listing);
    else if (exec)
        update(exec, child, &listing);
    free(listing.nodes.items);
}

void record_graph_kernel_set(CUgraphExec handle, CUgraphNode node_handle,
                             const CUDA_KERNEL_NODE_PARAMS_v2 *params)
{
    if (!process_record())
        return;
    KEEP_CALLER_STATE();
    struct node_kernel entry = graph_entry_of(params);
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

static uint32_t launches_of(const struct graph_node *node)
{
    return node->is_kernel && !node->disabled ? 1 + node->further : 0;
}

/* Equal nodes become one entry, in the place of the one that runs last. The result is malloc'd, or
 * NULL. */
static struct trace_graph *content_of(const struct exec *exec, enum form form)
{
    size_t count = exec->listing.nodes.count;
    struct graph_listing merged = {
        .nodes = {calloc(count + 1, sizeof *merged.nodes.items), count, count}};
    if (!merged.nodes.items)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        merged.nodes.items[i] = exec->listing.nodes.items[i];
        if (form == WITHOUT_CONFIGS)
            merged.nodes.items[i].runs.config = 0;
    }
    graph_merge_nodes(&merged);

    struct trace_graph *graph = malloc(sizeof *graph + merged.nodes.count * sizeof *graph->entries);
    if (graph)
        *graph = (struct trace_graph){.flags = exec->listing.flags};
    for (size_t i = merged.nodes.count; graph && i-- > 0;) {
        const struct graph_node *node = &merged.nodes.items[i];
        graph->entries[graph->count++] = (struct trace_graph_entry){
            node->runs.kernel, node->runs.config, node->runs.context, launches_of(node)};
    }
    free(merged.nodes.items);
    return graph;
}

long graph_kernel_count(const void *handle)
{
    LOCKED();
    const struct exec *exec = exec_of(handle);
    long kernels = exec ? 0 : -1;
    for (size_t i = 0; exec && i < exec->listing.nodes.count; i++)
        kernels += launches_of(&exec->listing.nodes.items[i]);
    return kernels;
}

/* Returns 0 if this version is not in the trace, and there is no room for it yet. */
static trace_ref record_version(struct exec *exec, enum form form)
{
    struct version *version = &exec->versions[form];
    struct trace_graph *graph = digest_is_known(version->digest) ? NULL : content_of(exec, form);
    if (graph) {
        version->size = sizeof *graph + graph->count * sizeof *graph->entries;
        version->digest = digest_of(graph, version->size, 0);
        version->ref = defined(TRACE_GRAPH, graph, version->size);
    }
    if (!version->ref && version->size && record_fullness() < 0.5 &&
        budget_admits(&budgets[form], version->digest, version->size)) {
        graph = graph ? graph : content_of(exec, form);
        version->ref = graph ? define(TRACE_GRAPH, graph, version->size) : 0;
    }
    free(graph);
    return version->ref;
}

/* With no record of the graph, each replay adds to the counters of its kernels. */
static void count_kernel_by_kernel(const struct exec *exec, struct trace_cell cell,
                                   const struct trace_last_launch *launch)
{
    struct trace_graph empty = {.flags = exec ? exec->listing.flags : TRACE_GRAPH_UNLISTED};
    cell.subject = define(TRACE_GRAPH, &empty, sizeof empty);
    struct counter replays = counter_in_context(cell);
    if (replays.count) {
        last_launch_set(replays, launch);
        counter_add(replays, 1);
    } else {
        tally(TRACE_TALLY_LOST_REPLAYS, 1);
        if (empty.flags)
            note_gap(TRACE_GAP_PARTIAL_GRAPHS);
    }

    trace_ref replay_context = cell.context;
    cell.outcome = TRACE_RAN_IN_GRAPH;
    for (size_t i = exec ? exec->listing.nodes.count : 0; i-- > 0;) {
        const struct graph_node *node = &exec->listing.nodes.items[i];
        if (!launches_of(node))
            continue;
        cell.subject = node->runs.kernel;
        cell.config = node->runs.config;
        cell.context = context_joined(replay_context, node->runs.context);
        struct counter counter = kernel_counter(cell);
        last_launch_set(counter, launch);
        counter_add(counter, launches_of(node));
    }
}

struct counter graph_replay(const void *handle, struct trace_cell cell,
                            const struct trace_last_launch *launch)
{
    struct exec *exec = exec_of(handle);
    for (enum form form = 0; exec && form < FORMS; form++) {
        cell.subject = record_version(exec, form);
        uint64_t detail_before = detail_so_far();
        struct counter counter = cell.subject ? counter_in_context(cell) : (struct counter){0};
        if (detail_so_far() != detail_before)
            detail_add(exec->listing.nodes.count / ENTRIES_PER_DETAIL);
        if (counter.count)
            return counter;
    }
    count_kernel_by_kernel(exec, cell, launch);
    return (struct counter){0};
}
