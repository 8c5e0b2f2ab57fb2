#include "record/cuda/captures.h"

#include "record/core/caller_state.h"
#include "record/core/define.h"
#include "record/core/state.h"
#include "record/cuda/driver.h"
#include "record/cuda/graph_nodes.h"

/* From a node's handle to its kernel, and above that its context. */
TABLE static struct index captured;
static bool any;

static void remember(CUgraphNode node, trace_ref kernel, trace_ref context)
{
    union index_value *value = context ? index_add(&captured, digest_of_pointer(node)) : NULL;
    if (value) {
        value->number = kernel | (uint64_t)context << 32;
        __atomic_store_n(&any, true, __ATOMIC_RELAXED);
    } else {
        index_remove(&captured, digest_of_pointer(node));
    }
}

/* Right after a launch, its node is all that the stream's next one would depend on. */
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

trace_ref capture_context(CUgraphNode node, trace_ref kernel)
{
    uint64_t entry = index_number(&captured, digest_of_pointer(node));
    return (trace_ref)entry == kernel ? entry >> 32 : 0;
}

bool captures_have_contexts(void)
{
    return LOAD(any);
}

void captures_forget(void)
{
    index_forget(&captured);
    any = false;
}

/* With no original, the copy's nodes are forgotten. */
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
