/* Captures, and the making and changing of executable graphs. */
#include "hook.h"
#include "record/cuda/captures.h"
#include "record/cuda/graphs.h"
#include "record/cuda/streams.h"

#include <string.h>

static int keep_capture_if_begun(int result)
{
    if (result != CUDA_SUCCESS)
        record_capture_closed();
    return result;
}

#define begin_capture_v1_PARAMS CUstream stream
#define begin_capture_v1_ARGS stream
HANDLER(begin_capture_v1)
{
    record_capture_opening();
    return keep_capture_if_begun(FORWARD(begin_capture_v1));
}

#define begin_capture_PARAMS CUstream stream, CUstreamCaptureMode mode
#define begin_capture_ARGS stream, mode
HANDLER(begin_capture)
{
    record_capture_opening();
    return keep_capture_if_begun(FORWARD(begin_capture));
}

#define begin_capture_to_graph_PARAMS                                                        \
    CUstream stream, CUgraph graph, const CUgraphNode *inputs, const CUgraphEdgeData *edges, \
        size_t count, CUstreamCaptureMode mode
#define begin_capture_to_graph_ARGS stream, graph, inputs, edges, count, mode
HANDLER(begin_capture_to_graph)
{
    record_capture_opening();
    return keep_capture_if_begun(FORWARD(begin_capture_to_graph));
}

/* Some failures end the capture and some do not. */
#define end_capture_PARAMS CUstream stream, CUgraph *graph
#define end_capture_ARGS stream, graph
HANDLER(end_capture)
{
    CUstream meant = stream_resolved(stream, call.per_thread);
    bool was_capturing = stream_is_capturing(meant);
    int result = FORWARD(end_capture);
    if (result == CUDA_SUCCESS || (was_capturing && !stream_is_capturing(meant)))
        record_capture_closed();
    return result;
}

#define instantiate_with_log_PARAMS \
    CUgraphExec *exec, CUgraph graph, CUgraphNode *culprit, char *log, size_t log_size
#define instantiate_with_log_ARGS exec, graph, culprit, log, log_size
HANDLER(instantiate_with_log)
{
    int result = FORWARD(instantiate_with_log);
    if (result == CUDA_SUCCESS)
        record_graph_instantiated(*exec, graph, 0);
    return result;
}

#define instantiate_with_flags_PARAMS CUgraphExec *exec, CUgraph graph, unsigned long long flags
#define instantiate_with_flags_ARGS exec, graph, flags
HANDLER(instantiate_with_flags)
{
    int result = FORWARD(instantiate_with_flags);
    if (result == CUDA_SUCCESS)
        record_graph_instantiated(*exec, graph, flags);
    return result;
}

#define instantiate_with_params_PARAMS \
    CUgraphExec *exec, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *params
#define instantiate_with_params_ARGS exec, graph, params
HANDLER(instantiate_with_params)
{
    int result = FORWARD(instantiate_with_params);
    if (result == CUDA_SUCCESS)
        record_graph_instantiated(*exec, graph, params ? params->flags : 0);
    return result;
}

static int updated(int result, CUgraphExec exec, CUgraphNode child, CUgraph graph)
{
    if (result == CUDA_SUCCESS)
        record_graph_updated(exec, child, graph);
    return result;
}

#define update_graph_v1_PARAMS \
    CUgraphExec exec, CUgraph graph, CUgraphNode *culprit, CUgraphExecUpdateResult *outcome
#define update_graph_v1_ARGS exec, graph, culprit, outcome
HANDLER(update_graph_v1)
{
    return updated(FORWARD(update_graph_v1), exec, NULL, graph);
}

#define update_graph_PARAMS CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *outcome
#define update_graph_ARGS exec, graph, outcome
HANDLER(update_graph)
{
    return updated(FORWARD(update_graph), exec, NULL, graph);
}

#define set_child_node_PARAMS CUgraphExec exec, CUgraphNode node, CUgraph graph
#define set_child_node_ARGS exec, node, graph
HANDLER(set_child_node)
{
    return updated(FORWARD(set_child_node), exec, node, graph);
}

/* Each version of the kernel parameters starts with the one before it. */
static int kernel_set(int result, CUgraphExec exec, CUgraphNode node, const void *params,
                      size_t size)
{
    if (result == CUDA_SUCCESS) {
        CUDA_KERNEL_NODE_PARAMS_v2 known = {0};
        memcpy(&known, params, size < sizeof known ? size : sizeof known);
        record_graph_kernel_set(exec, node, &known);
    }
    return result;
}

#define set_kernel_node_v1_PARAMS \
    CUgraphExec exec, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1 *params
#define set_kernel_node_v1_ARGS exec, node, params
HANDLER(set_kernel_node_v1)
{
    return kernel_set(FORWARD(set_kernel_node_v1), exec, node, params, sizeof *params);
}

#define set_kernel_node_PARAMS \
    CUgraphExec exec, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v2 *params
#define set_kernel_node_ARGS exec, node, params
HANDLER(set_kernel_node)
{
    return kernel_set(FORWARD(set_kernel_node), exec, node, params, sizeof *params);
}

#define set_node_PARAMS CUgraphExec exec, CUgraphNode node, CUgraphNodeParams *params
#define set_node_ARGS exec, node, params
HANDLER(set_node)
{
    int result = FORWARD(set_node);
    if (result == CUDA_SUCCESS && params->type == CU_GRAPH_NODE_TYPE_KERNEL)
        return kernel_set(result, exec, node, &params->kernel, sizeof params->kernel);
    if (result == CUDA_SUCCESS && params->type == CU_GRAPH_NODE_TYPE_GRAPH)
        return updated(result, exec, node, params->graph.graph);
    return result;
}

#define enable_node_PARAMS CUgraphExec exec, CUgraphNode node, unsigned enabled
#define enable_node_ARGS exec, node, enabled
HANDLER(enable_node)
{
    int result = FORWARD(enable_node);
    if (result == CUDA_SUCCESS)
        record_graph_node_enabled(exec, node, enabled);
    return result;
}

#define clone_graph_PARAMS CUgraph *copy, CUgraph original
#define clone_graph_ARGS copy, original
HANDLER(clone_graph)
{
    int result = FORWARD(clone_graph);
    if (result == CUDA_SUCCESS)
        record_graph_copied(*copy, original);
    return result;
}

#define add_child_node_PARAMS \
    CUgraphNode *node, CUgraph graph, const CUgraphNode *inputs, size_t count, CUgraph child
#define add_child_node_ARGS node, graph, inputs, count, child
HANDLER(add_child_node)
{
    int result = FORWARD(add_child_node);
    if (result == CUDA_SUCCESS)
        record_child_added(*node, child);
    return result;
}

/* Both ends come before the call: after it, another thread may be given the handles. */
#define destroy_graph_PARAMS CUgraph graph
#define destroy_graph_ARGS graph
HANDLER(destroy_graph)
{
    record_graph_destroying(graph);
    return FORWARD(destroy_graph);
}

#define destroy_exec_PARAMS CUgraphExec exec
#define destroy_exec_ARGS exec
HANDLER(destroy_exec)
{
    record_graph_ending(exec);
    return FORWARD(destroy_exec);
}

DRIVER_GRAPH_HOOKS(DRIVER_HOOK)
