/* Executable graphs: private clones, whose nodes are named by those they were instantiated from. */
#include "driver.h"

struct CUgraphExec_st {
    struct handle handle;
    CUgraph graph;
};

API cuGraphInstantiateWithFlags(CUgraphExec *exec, CUgraph graph, unsigned long long flags)
{
    (void)flags;
    ENTER();
    TRY(context_check());
    REQUIRE(exec && handle_is(graph, GRAPH), CUDA_ERROR_INVALID_VALUE);
    *exec = handle_new(EXEC, sizeof **exec);
    (*exec)->graph = graph_clone(graph);
    return CUDA_SUCCESS;
}

API cuGraphInstantiate_v2(CUgraphExec *exec, CUgraph graph, CUgraphNode *error_node, char *log,
                          size_t log_size)
{
    if (error_node)
        *error_node = NULL;
    if (log && log_size)
        *log = '\0';
    return cuGraphInstantiateWithFlags(exec, graph, 0);
}

API cuGraphInstantiate(CUgraphExec *exec, CUgraph graph, CUgraphNode *error_node, char *log,
                       size_t log_size)
{
    return cuGraphInstantiate_v2(exec, graph, error_node, log, log_size);
}

API cuGraphInstantiateWithParams(CUgraphExec *exec, CUgraph graph,
                                 CUDA_GRAPH_INSTANTIATE_PARAMS *params)
{
    REQUIRE(params, CUDA_ERROR_INVALID_VALUE);
    CUresult result = cuGraphInstantiateWithFlags(exec, graph, params->flags);
    params->hErrNode_out = NULL;
    params->result_out = result ? CUDA_GRAPH_INSTANTIATE_ERROR : CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return result;
}

API cuGraphInstantiateWithParams_ptsz(CUgraphExec *exec, CUgraph graph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS *params)
{
    return cuGraphInstantiateWithParams(exec, graph, params);
}

API cuGraphExecDestroy(CUgraphExec exec)
{
    ENTER();
    REQUIRE(handle_is(exec, EXEC), CUDA_ERROR_INVALID_VALUE);
    graph_free(exec->graph);
    handle_free(exec);
    return CUDA_SUCCESS;
}

static void execute(CUgraph graph, CUstream stream, CUcontext context)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.items[i];
        if (!node->disabled)
            tally_add(node->executions);
        if (has_queue && !node->disabled && node->type == CU_GRAPH_NODE_TYPE_KERNEL)
            queue_kernel(&node->kernel, stream);
        if (observer && !node->disabled && node->type == CU_GRAPH_NODE_TYPE_KERNEL)
            observe_kernel(&node->kernel, stream, context);
        if (!node->disabled && node->type == CU_GRAPH_NODE_TYPE_KERNEL)
            launch_may_fault(node->kernel.gridDimZ, stream, context);
        for (unsigned run = 0; run < node->body_runs; run++)
            execute(node->body, stream, context);
    }
}

static CUresult replay(CUgraphExec exec, CUstream stream)
{
    CUcontext context;
    TRY(stream_resolve(&stream, &context));
    REQUIRE(handle_is(exec, EXEC), CUDA_ERROR_INVALID_VALUE);
    if (__atomic_load_n(&open_captures, __ATOMIC_RELAXED))
        TRY(stream->capture ? capture_refuse(stream) : capture_check_implicit(stream));
    if (tally_is_kept() || observer || has_queue)
        execute(exec->graph, stream, context);
    return CUDA_SUCCESS;
}

API cuGraphLaunch(CUgraphExec exec, CUstream stream)
{
    return OBSERVED(replay(exec, stream));
}

API cuGraphLaunch_ptsz(CUgraphExec exec, CUstream stream)
{
    return OBSERVED(replay(exec, per_thread(stream)));
}

static bool pair_graphs(CUgraph ours, CUgraph theirs);

static bool pair_nodes(CUgraphNode ours, CUgraphNode theirs)
{
    if (ours->partner)
        return ours->partner == theirs;
    if (ours->type != theirs->type || ours->dependents != theirs->dependents ||
        ours->dependencies.count != theirs->dependencies.count)
        return false;
    ours->partner = theirs;
    for (size_t i = 0; i < ours->dependencies.count; i++)
        if (!pair_nodes(ours->dependencies.items[i], theirs->dependencies.items[i]))
            return false;
    return !ours->body || pair_graphs(ours->body, theirs->body);
}

static CUgraphNode next_sink(CUgraph graph, size_t *position)
{
    while (*position < graph->nodes.count) {
        CUgraphNode node = graph->nodes.items[(*position)++];
        if (!node->dependents)
            return node;
    }
    return NULL;
}

/* The documented rule: sinks pair up in their order, and other nodes by the order of the edges. */
static bool pair_graphs(CUgraph ours, CUgraph theirs)
{
    if (ours->nodes.count != theirs->nodes.count)
        return false;
    for (size_t i = 0; i < ours->nodes.count; i++)
        ((CUgraphNode)ours->nodes.items[i])->partner = NULL;
    for (size_t i = 0, j = 0;;) {
        CUgraphNode our_sink = next_sink(ours, &i);
        CUgraphNode their_sink = next_sink(theirs, &j);
        if (!our_sink || !their_sink)
            return our_sink == their_sink;
        if (!pair_nodes(our_sink, their_sink))
            return false;
    }
}

/* A disabled node stays disabled. */
static void copy_from_partners(CUgraph graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.items[i];
        if (!node->partner)
            abort(); /* only a cycle keeps a node from every sink */
        node->kernel = node->partner->kernel;
        node->executions = node->partner->executions;
        if (node->body)
            copy_from_partners(node->body);
    }
}

static bool update(CUgraph ours, CUgraph theirs)
{
    if (!pair_graphs(ours, theirs))
        return false;
    copy_from_partners(ours);
    return true;
}

API cuGraphExecUpdate(CUgraphExec exec, CUgraph graph, CUgraphNode *error_node,
                      CUgraphExecUpdateResult *result)
{
    ENTER();
    REQUIRE(handle_is(exec, EXEC) && handle_is(graph, GRAPH) && error_node && result,
            CUDA_ERROR_INVALID_VALUE);
    bool updated = update(exec->graph, graph);
    *error_node = NULL;
    *result = updated ? CU_GRAPH_EXEC_UPDATE_SUCCESS : CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    return updated ? CUDA_SUCCESS : CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
}

API cuGraphExecUpdate_v2(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *info)
{
    REQUIRE(info, CUDA_ERROR_INVALID_VALUE);
    info->errorFromNode = NULL;
    return cuGraphExecUpdate(exec, graph, &info->errorNode, &info->result);
}

/* Replaces a node with the executable graph's copy of it, which must be of the given type. */
static CUresult find_node(CUgraphExec exec, CUgraphNode *node, CUgraphNodeType type)
{
    REQUIRE(handle_is(exec, EXEC) && handle_is(*node, NODE), CUDA_ERROR_INVALID_VALUE);
    *node = graph_find_copy(exec->graph, *node);
    return *node && (*node)->type == type ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

API cuGraphExecKernelNodeSetParams_v2(CUgraphExec exec, CUgraphNode node,
                                      const CUDA_KERNEL_NODE_PARAMS_v2 *params)
{
    ENTER();
    TRY(find_node(exec, &node, CU_GRAPH_NODE_TYPE_KERNEL));
    return node_set_kernel(node, params);
}

API cuGraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                   const CUDA_KERNEL_NODE_PARAMS_v1 *params)
{
    CUDA_KERNEL_NODE_PARAMS_v2 widened = kernel_params(params, sizeof *params);
    return cuGraphExecKernelNodeSetParams_v2(exec, node, &widened);
}

API cuGraphExecChildGraphNodeSetParams(CUgraphExec exec, CUgraphNode node, CUgraph child)
{
    ENTER();
    TRY(find_node(exec, &node, CU_GRAPH_NODE_TYPE_GRAPH));
    return handle_is(child, GRAPH) && update(node->body, child) ? CUDA_SUCCESS
                                                                : CUDA_ERROR_INVALID_VALUE;
}

API cuGraphExecNodeSetParams(CUgraphExec exec, CUgraphNode node, CUgraphNodeParams *params)
{
    if (params->type == CU_GRAPH_NODE_TYPE_GRAPH)
        return cuGraphExecChildGraphNodeSetParams(exec, node, params->graph.graph);
    REQUIRE(params->type == CU_GRAPH_NODE_TYPE_KERNEL, CUDA_ERROR_NOT_SUPPORTED);
    CUDA_KERNEL_NODE_PARAMS_v2 kernel = kernel_params(&params->kernel, sizeof params->kernel);
    return cuGraphExecKernelNodeSetParams_v2(exec, node, &kernel);
}

API cuGraphNodeSetEnabled(CUgraphExec exec, CUgraphNode node, unsigned enabled)
{
    ENTER();
    TRY(find_node(exec, &node, CU_GRAPH_NODE_TYPE_KERNEL));
    node->disabled = !enabled;
    return CUDA_SUCCESS;
}

API cuGraphNodeGetEnabled(CUgraphExec exec, CUgraphNode node, unsigned *enabled)
{
    ENTER();
    TRY(find_node(exec, &node, CU_GRAPH_NODE_TYPE_KERNEL));
    *enabled = !node->disabled;
    return CUDA_SUCCESS;
}
