/* Hooks stream captures, and the calls that create or change executable graphs. */
#include "hook.h"
#include "record/cuda/captures.h"
#include "record/cuda/graphs.h"
#include "record/cuda/streams.h"

#include <string.h>

#define begin_capture_PARAMS ANY_PARAMS
#define begin_capture_ARGS ANY_ARGS
HANDLER(begin_capture)
{
    record_capture_opening();
    int result = FORWARD(begin_capture);
    if (result != CUDA_SUCCESS)
        record_capture_closed();
    return result;
}

/* Some failures end the capture and some do not. */
#define end_capture_PARAMS CUstream stream, CUgraph *graph
#define end_capture_ARGS stream, graph
HANDLER(end_capture)
{
    CUstream resolved = stream_resolved(stream, call.per_thread);
    bool was_capturing = stream_is_capturing(resolved);
    int result = FORWARD(end_capture);
    if (result == CUDA_SUCCESS || (was_capturing && !stream_is_capturing(resolved)))
        record_capture_closed();
    return result;
}

#define instantiate_with_log_PARAMS \
    CUgraphExec *exec, CUgraph graph, CUgraphNode *failed_node, char *log, size_t log_size
#define instantiate_with_log_ARGS exec, graph, failed_node, log, log_size
AFTER_WAITING(instantiate_with_log, record_graph_instantiated(*exec, graph, 0))

#define instantiate_with_flags_PARAMS CUgraphExec *exec, CUgraph graph, unsigned long long flags
#define instantiate_with_flags_ARGS exec, graph, flags
AFTER_WAITING(instantiate_with_flags, record_graph_instantiated(*exec, graph, flags))

#define instantiate_with_params_PARAMS \
    CUgraphExec *exec, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *params
#define instantiate_with_params_ARGS exec, graph, params
AFTER_WAITING(instantiate_with_params,
              record_graph_instantiated(*exec, graph, params ? params->flags : 0))

/* The two versions differ only in the one or two pointers through which they report a failure. */
#define update_graph_PARAMS CUgraphExec exec, CUgraph graph, void *first, void *second
#define update_graph_ARGS exec, graph, first, second
AFTER_SUCCESS(update_graph, record_graph_updated(exec, NULL, graph))

#define set_child_node_PARAMS CUgraphExec exec, CUgraphNode node, CUgraph graph
#define set_child_node_ARGS exec, node, graph
AFTER_SUCCESS(set_child_node, record_graph_updated(exec, node, graph))

/* Each version of the kernel parameters starts with the one before it. */
static void record_kernel_params(CUgraphExec exec, CUgraphNode node, const void *params,
                                 size_t size)
{
    CUDA_KERNEL_NODE_PARAMS_v2 known = {0};
    memcpy(&known, params, size < sizeof known ? size : sizeof known);
    record_graph_kernel_set(exec, node, &known);
}

#define set_kernel_node_v1_PARAMS \
    CUgraphExec exec, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1 *params
#define set_kernel_node_v1_ARGS exec, node, params
AFTER_SUCCESS(set_kernel_node_v1, record_kernel_params(exec, node, params, sizeof *params))

#define set_kernel_node_PARAMS \
    CUgraphExec exec, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v2 *params
#define set_kernel_node_ARGS exec, node, params
AFTER_SUCCESS(set_kernel_node, record_kernel_params(exec, node, params, sizeof *params))

#define set_node_PARAMS CUgraphExec exec, CUgraphNode node, CUgraphNodeParams *params
#define set_node_ARGS exec, node, params
HANDLER(set_node)
{
    int result = FORWARD(set_node);
    if (result == CUDA_SUCCESS && params->type == CU_GRAPH_NODE_TYPE_KERNEL)
        record_kernel_params(exec, node, &params->kernel, sizeof params->kernel);
    if (result == CUDA_SUCCESS && params->type == CU_GRAPH_NODE_TYPE_GRAPH)
        record_graph_updated(exec, node, params->graph.graph);
    return result;
}

#define enable_node_PARAMS CUgraphExec exec, CUgraphNode node, unsigned enabled
#define enable_node_ARGS exec, node, enabled
AFTER_SUCCESS(enable_node, record_graph_node_enabled(exec, node, enabled))

#define clone_graph_PARAMS CUgraph *copy, CUgraph original
#define clone_graph_ARGS copy, original
AFTER_SUCCESS(clone_graph, record_graph_copied(*copy, original))

#define add_child_node_PARAMS \
    CUgraphNode *node, CUgraph graph, const CUgraphNode *inputs, size_t count, CUgraph child
#define add_child_node_ARGS node, graph, inputs, count, child
AFTER_SUCCESS(add_child_node, record_child_added(*node, child))

/* These record before the call. After it, another thread may get the same handles. */
#define destroy_graph_PARAMS CUgraph graph
#define destroy_graph_ARGS graph
BEFORE_CALL(destroy_graph, (record_graph_destroying(graph), record_graph_source_ending(graph)))

#define destroy_exec_PARAMS CUgraphExec exec
#define destroy_exec_ARGS exec
BEFORE_CALL(destroy_exec, record_graph_ending(exec))

DRIVER_GRAPH_HOOKS(DRIVER_HOOK)
