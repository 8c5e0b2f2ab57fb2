/* Remembers the context (ranges and stack) in which each kernel node of a graph was captured. */
#include "record/cuda/captures.h"

#include "record/core/caller_state.h"
#include "record/core/define.h"
#include "record/cuda/driver.h"

/* Maps a node's handle to its kernel in the low 32 bits, and its context in the high ones. */
TABLE static struct index captured;
static bool any;

static void remember(CUgraphNode node, trace_ref kernel, trace_ref context)
{
    union index_value *value = context ? index_add(&captured, digest_of_pointer(node)) : NULL;
    if (value) {
        value->number = kernel | (uint64_t)context << 32;
        STORE(any, true);
    } else {
        index_remove(&captured, digest_of_pointer(node));
    }
}

/* Right after a captured launch, its node is the stream's only dependency. */
void capture_remember(CUstream stream, trace_ref kernel, trace_ref context)
{
    CUstreamCaptureStatus status;
    const CUgraphNode *last = NULL;
    const CUgraphEdgeData *edges;
    size_t count = 0;
    if ((context || LOAD(any)) &&
        (ASK(capture_info, stream, &status, NULL, NULL, &last, &edges, &count) ||
         ASK(capture_info_v2, stream, &status, NULL, NULL, &last, &count)) &&
        count == 1 && last) {
        LOCKED();
        remember(*last, kernel, context);
    }
}

void captures_add_contexts(struct graph_listing *listing)
{
    vector_each(node, &listing->nodes) {
        uint64_t entry = index_number(&captured, digest_of_pointer(node->handle));
        if (node->is_kernel && (trace_ref)entry == node->runs.kernel)
            node->runs.context = entry >> 32;
    }
}

void captures_after_fork(void)
{
    index_forget(&captured);
    any = false;
}

/* Gives the nodes of a cloned graph their contexts. With no original, it removes them. */
void record_graph_copied(CUgraph copy, CUgraph original)
{
    if (!LOAD(any))
        return;
    KEEP_CALLER_STATE();
    struct graph_listing from = {0};
    struct graph_listing to;
    if (original)
        graph_list(&from, original, false);
    graph_list(&to, copy, false);
    LOCKED();
    captures_add_contexts(&from);
    for (size_t i = 0; i < to.nodes.count; i++)
        remember(to.nodes.items[i].handle, to.nodes.items[i].runs.kernel,
                 from.nodes.count == to.nodes.count ? from.nodes.items[i].runs.context : 0);
    free(from.nodes.items);
    free(to.nodes.items);
}

void record_child_added(CUgraphNode node, CUgraph original)
{
    CUgraph copy;
    if (LOAD(any) && ASK(node_child, node, &copy) && copy != original)
        record_graph_copied(copy, original);
}

void record_graph_destroying(CUgraph graph)
{
    if (graph)
        record_graph_copied(graph, NULL);
}
