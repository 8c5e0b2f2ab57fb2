/* Building, cloning and reading graphs. */
#include "driver.h"

static uint64_t last_id;

CUgraph graph_new(void)
{
    return handle_new(GRAPH, sizeof(struct CUgraph_st));
}

static CUgraphNode node_new(CUgraph graph, const struct CUgraphNode_st *model)
{
    CUgraphNode node = handle_new(NODE, sizeof *node);
    node->graph = graph;
    node->id = ++last_id;
    node->cloned_from = model->id;
    node->type = model->type;
    node->kernel = model->kernel;
    node->executions = model->executions;
    node->body = model->body ? graph_clone(model->body) : NULL;
    node->body_runs = model->body_runs;
    list_append(&graph->nodes, node);
    return node;
}

static void node_depend(CUgraphNode node, CUgraphNode dependency)
{
    list_append(&node->dependencies, dependency);
    dependency->dependents++;
}

CUgraph graph_clone(CUgraph graph)
{
    CUgraph clone = graph_new();
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.items[i];
        node->partner = node_new(clone, node);
    }
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.items[i];
        for (size_t j = 0; j < node->dependencies.count; j++)
            node_depend(node->partner, ((CUgraphNode)node->dependencies.items[j])->partner);
    }
    return clone;
}

void graph_free(CUgraph graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.items[i];
        if (node->body)
            graph_free(node->body);
        list_clear(&node->dependencies);
        handle_free(node);
    }
    list_clear(&graph->nodes);
    handle_free(graph);
}

CUgraphNode graph_find_copy(CUgraph clone, CUgraphNode original)
{
    for (size_t i = 0; i < clone->nodes.count; i++) {
        CUgraphNode node = clone->nodes.items[i];
        if (node->cloned_from == original->id)
            return node;
        CUgraphNode nested = node->body ? graph_find_copy(node->body, original) : NULL;
        if (nested)
            return nested;
    }
    return NULL;
}

CUDA_KERNEL_NODE_PARAMS_v2 kernel_params(const void *params, size_t size)
{
    CUDA_KERNEL_NODE_PARAMS_v2 widened = {0};
    memcpy(&widened, params, size);
    return widened;
}

/* A node that is given a CUkernel reports both it and its CUfunction in the node's context. */
CUresult node_set_kernel(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v2 *params)
{
    REQUIRE(node->type == CU_GRAPH_NODE_TYPE_KERNEL, CUDA_ERROR_INVALID_VALUE);
    CUDA_KERNEL_NODE_PARAMS_v2 kernel = *params;
    kernel.func = params->func ? params->func : (CUfunction)params->kern;
    kernel.kern = NULL;
    TRY(launch_check(&kernel));
    if (handle_is(kernel.func, KERNEL)) {
        CUcontext context = kernel.ctx ? kernel.ctx : current_context;
        REQUIRE(handle_is(context, CONTEXT), CUDA_ERROR_INVALID_CONTEXT);
        kernel.kern = (CUkernel)kernel.func;
        kernel.func = kernel_function(kernel.kern, context);
    }
    kernel.ctx = kernel.func->module->context;
    node->kernel = kernel;
    node->executions = kernel.func->executions;
    return CUDA_SUCCESS;
}

static bool has_conditional(CUgraph graph)
{
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (((CUgraphNode)graph->nodes.items[i])->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
            return true;
    return false;
}

static CUresult add_node(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
                         const struct CUgraphNode_st *model)
{
    REQUIRE(node && handle_is(graph, GRAPH), CUDA_ERROR_INVALID_VALUE);
    for (size_t i = 0; i < count; i++)
        REQUIRE(handle_is(after[i], NODE) && after[i]->graph == graph, CUDA_ERROR_INVALID_VALUE);
    CUgraphNode added = node_new(graph, model);
    for (size_t i = 0; i < count; i++)
        node_depend(added, after[i]);
    *node = added;
    return CUDA_SUCCESS;
}

API cuGraphCreate(CUgraph *graph, unsigned flags)
{
    ENTER();
    REQUIRE(graph && flags == 0, CUDA_ERROR_INVALID_VALUE);
    *graph = graph_new();
    return CUDA_SUCCESS;
}

API cuGraphDestroy(CUgraph graph)
{
    ENTER();
    REQUIRE(handle_is(graph, GRAPH), CUDA_ERROR_INVALID_VALUE);
    graph_free(graph);
    return CUDA_SUCCESS;
}

API cuGraphClone(CUgraph *clone, CUgraph graph)
{
    ENTER();
    REQUIRE(handle_is(graph, GRAPH), CUDA_ERROR_INVALID_VALUE);
    REQUIRE(!has_conditional(graph), CUDA_ERROR_NOT_SUPPORTED);
    *clone = graph_clone(graph);
    return CUDA_SUCCESS;
}

API cuGraphNodeFindInClone(CUgraphNode *copy, CUgraphNode original, CUgraph clone)
{
    ENTER();
    REQUIRE(handle_is(original, NODE) && handle_is(clone, GRAPH), CUDA_ERROR_INVALID_VALUE);
    *copy = graph_find_copy(clone, original);
    return *copy ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

API cuGraphAddEmptyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count)
{
    ENTER();
    return add_node(node, graph, after, count,
                    &(struct CUgraphNode_st){.type = CU_GRAPH_NODE_TYPE_EMPTY});
}

API cuGraphAddKernelNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                            size_t count, const CUDA_KERNEL_NODE_PARAMS_v2 *params)
{
    ENTER();
    struct CUgraphNode_st model = {.type = CU_GRAPH_NODE_TYPE_KERNEL};
    TRY(node_set_kernel(&model, params));
    return add_node(node, graph, after, count, &model);
}

API cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
                         const CUDA_KERNEL_NODE_PARAMS_v1 *params)
{
    CUDA_KERNEL_NODE_PARAMS_v2 widened = kernel_params(params, sizeof *params);
    return cuGraphAddKernelNode_v2(node, graph, after, count, &widened);
}

API cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                             size_t count, CUgraph child)
{
    ENTER();
    REQUIRE(handle_is(child, GRAPH), CUDA_ERROR_INVALID_VALUE);
    REQUIRE(!has_conditional(child), CUDA_ERROR_NOT_SUPPORTED);
    struct CUgraphNode_st model = {.type = CU_GRAPH_NODE_TYPE_GRAPH, .body = child, .body_runs = 1};
    return add_node(node, graph, after, count, &model);
}

/* No kernel runs to set a condition, so its default value is how often the body runs. */
API cuGraphConditionalHandleCreate(CUgraphConditionalHandle *handle, CUgraph graph,
                                   CUcontext context, unsigned value, unsigned flags)
{
    ENTER();
    REQUIRE(handle_is(graph, GRAPH) && handle_is(context, CONTEXT), CUDA_ERROR_INVALID_VALUE);
    *handle = flags & CU_GRAPH_COND_ASSIGN_DEFAULT ? value : 0;
    return CUDA_SUCCESS;
}

static CUresult add_conditional(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                size_t count, CUDA_CONDITIONAL_NODE_PARAMS *params)
{
    REQUIRE(params->size == 1, CUDA_ERROR_NOT_SUPPORTED);
    struct CUgraphNode_st model = {
        .type = CU_GRAPH_NODE_TYPE_CONDITIONAL,
        .body_runs = params->type == CU_GRAPH_COND_TYPE_IF ? params->handle != 0 : params->handle,
    };
    TRY(add_node(node, graph, after, count, &model));
    (*node)->body = graph_new();
    params->phGraph_out = &(*node)->body;
    return CUDA_SUCCESS;
}

API cuGraphAddNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, size_t count,
                   CUgraphNodeParams *params)
{
    ENTER();
    CUDA_KERNEL_NODE_PARAMS_v2 kernel = kernel_params(&params->kernel, sizeof params->kernel);
    switch (params->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return cuGraphAddKernelNode_v2(node, graph, after, count, &kernel);
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return cuGraphAddChildGraphNode(node, graph, after, count, params->graph.graph);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
        return add_conditional(node, graph, after, count, &params->conditional);
    default:
        return add_node(node, graph, after, count, &(struct CUgraphNode_st){.type = params->type});
    }
}

API cuGraphAddNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                      const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *params)
{
    (void)edges;
    return cuGraphAddNode(node, graph, after, count, params);
}

API cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                           size_t count)
{
    ENTER();
    for (size_t i = 0; i < count; i++) {
        REQUIRE(handle_is(from[i], NODE) && from[i]->graph == graph, CUDA_ERROR_INVALID_VALUE);
        REQUIRE(handle_is(to[i], NODE) && to[i]->graph == graph, CUDA_ERROR_INVALID_VALUE);
        node_depend(to[i], from[i]);
    }
    return CUDA_SUCCESS;
}

API cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                              const CUgraphEdgeData *edges, size_t count)
{
    (void)edges;
    return cuGraphAddDependencies(graph, from, to, count);
}

/* With no array, gives the count; else fills the array, with nulls past the end of the list. */
static CUresult copy_out(const struct list *list, CUgraphNode *nodes, size_t *count)
{
    REQUIRE(count && (!nodes || *count), CUDA_ERROR_INVALID_VALUE);
    for (size_t i = 0; nodes && i < *count; i++)
        nodes[i] = i < list->count ? list->items[i] : NULL;
    if (!nodes || *count > list->count)
        *count = list->count;
    return CUDA_SUCCESS;
}

API cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    ENTER();
    REQUIRE(handle_is(graph, GRAPH), CUDA_ERROR_INVALID_VALUE);
    return copy_out(&graph->nodes, nodes, count);
}

API cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode *nodes, size_t *count)
{
    ENTER();
    REQUIRE(handle_is(node, NODE), CUDA_ERROR_INVALID_VALUE);
    return copy_out(&node->dependencies, nodes, count);
}

API cuGraphNodeGetDependencies_v2(CUgraphNode node, CUgraphNode *nodes, CUgraphEdgeData *edges,
                                  size_t *count)
{
    TRY(cuGraphNodeGetDependencies(node, nodes, count));
    if (edges)
        memset(edges, 0, *count * sizeof *edges);
    return CUDA_SUCCESS;
}

API cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
    ENTER();
    REQUIRE(handle_is(node, NODE), CUDA_ERROR_INVALID_VALUE);
    *type = node->type;
    return CUDA_SUCCESS;
}

API cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *child)
{
    ENTER();
    REQUIRE(handle_is(node, NODE) && node->type == CU_GRAPH_NODE_TYPE_GRAPH,
            CUDA_ERROR_INVALID_VALUE);
    *child = node->body;
    return CUDA_SUCCESS;
}

static CUresult get_kernel(CUgraphNode node, void *params, size_t size)
{
    ENTER();
    REQUIRE(handle_is(node, NODE) && node->type == CU_GRAPH_NODE_TYPE_KERNEL,
            CUDA_ERROR_INVALID_VALUE);
    memcpy(params, &node->kernel, size);
    return CUDA_SUCCESS;
}

API cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v1 *params)
{
    return get_kernel(node, params, sizeof *params);
}

API cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v2 *params)
{
    return get_kernel(node, params, sizeof *params);
}

API cuGraphKernelNodeSetParams_v2(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v2 *params)
{
    ENTER();
    REQUIRE(handle_is(node, NODE), CUDA_ERROR_INVALID_VALUE);
    return node_set_kernel(node, params);
}

API cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1 *params)
{
    CUDA_KERNEL_NODE_PARAMS_v2 widened = kernel_params(params, sizeof *params);
    return cuGraphKernelNodeSetParams_v2(node, &widened);
}
