/* Lists the kernel nodes of a graph and of its child graphs, by asking the driver. */
#include "record/cuda/graph_nodes.h"

#include "record/core/budget.h"
#include "record/core/define.h"
#include "record/cuda/driver.h"
#include "record/cuda/kernels.h"
#include "record/cuda/resources.h"

enum {
    DEEPEST_NESTING = 128,
    FREE_CONFIGS = 4096,
    /* CUDA 13.5 has these types of node. It does not say what those between them do. */
    NODE_MEMCPY_BATCH = 14,
    NODE_FABRIC_COPY_BATCH = 18
};

typedef VECTOR(CUgraphNode) node_list;

static void list_graph(struct graph_listing *listing, CUgraph graph, unsigned depth);

/* Graphs that the program keeps may all have their own grids. Those that come and go may not. */
static struct budget configs = {.free = FREE_CONFIGS, .step = 256};

void graph_set_live_nodes(size_t count)
{
    configs.free = FREE_CONFIGS + 2 * count;
}

struct node_kernel graph_entry_of(const CUDA_KERNEL_NODE_PARAMS_v2 *params)
{
    struct trace_launch_config config = {{params->gridDimX, params->gridDimY, params->gridDimZ},
                                         {params->blockDimX, params->blockDimY, params->blockDimZ},
                                         params->sharedMemBytes};
    LOCKED();
    trace_ref kernel = params->func ? kernel_of(params->func, DRIVER_HANDLE, params->kern)
                                    : kernel_of(params->kern, DRIVER_HANDLE, NULL);
    trace_ref ref = defined(TRACE_LAUNCH_CONFIG, &config, sizeof config);
    if (kernel && !ref && record_fullness() < 0.5 &&
        budget_admits(&configs, digest_of(&config, sizeof config, 0), 1))
        ref = define(TRACE_LAUNCH_CONFIG, &config, sizeof config);
    return (struct node_kernel){kernel, kernel ? ref : 0, 0};
}

static bool list_node(struct graph_listing *listing, CUgraphNode handle, unsigned depth)
{
    CUgraphNodeType type;
    if (!ASK(node_type, handle, &type))
        return false;
    if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        listing->flags |= TRACE_GRAPH_CONDITIONAL;
    if ((unsigned)type > NODE_MEMCPY_BATCH && (unsigned)type != NODE_FABRIC_COPY_BATCH)
        listing->flags |= TRACE_GRAPH_UNKNOWN_NODE;
    if (type != CU_GRAPH_NODE_TYPE_KERNEL && type != CU_GRAPH_NODE_TYPE_GRAPH)
        return true;

    size_t position = listing->nodes.count;
    struct graph_node *node = vector_push(&listing->nodes);
    if (!node)
        return false;
    node->handle = handle;

    if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
        CUDA_KERNEL_NODE_PARAMS_v2 params = {0};
        node->is_kernel = ASK(node_kernel, handle, &params) || ASK(node_kernel_v1, handle, &params);
        if (node->is_kernel)
            node->runs = graph_entry_of(&params);
        if (node->is_kernel && listing->is_loaded)
            resources_record_node(node->runs.kernel, &params, params.ctx);
        return node->is_kernel;
    }
    CUgraph child;
    if (depth == DEEPEST_NESTING || !ASK(node_child, handle, &child))
        return false;
    list_graph(listing, child, depth + 1);
    listing->nodes.items[position].further = listing->nodes.count - position - 1;
    return true;
}

static bool ask_inputs(CUgraphNode node, CUgraphNode *inputs, CUgraphEdgeData *edges, size_t *count)
{
    return ASK(node_inputs, node, inputs, edges, count) || ASK(node_inputs_v1, node, inputs, count);
}

static void push(node_list *list, CUgraphNode node)
{
    CUgraphNode *last = vector_push(list);
    if (last)
        *last = node;
}

/* Appends the nodes that `node` depends on, and then NULL. */
static void push_inputs(node_list *list, CUgraphNode node)
{
    size_t count = 0;
    CUgraphNode *inputs = NULL;
    if (ask_inputs(node, NULL, NULL, &count) && count)
        inputs = calloc(count, sizeof(CUgraphNode) + sizeof(CUgraphEdgeData));
    if (inputs && ask_inputs(node, inputs, (CUgraphEdgeData *)(inputs + count), &count))
        for (size_t i = 0; i < count; i++)
            push(list, inputs[i]);
    push(list, NULL);
    free(inputs);
}

/* cuGraphExecUpdate pairs nodes by the order of the last nodes and of each node's dependencies, not
 * by the order in which they were added. This lists them in that order, each before the nodes that
 * it depends on, and returns how many. */
static size_t list_nodes(struct graph_listing *listing, CUgraphNode *nodes, size_t count,
                         unsigned depth)
{
    node_list inputs = {0};
    node_list stack = {0};
    struct index unlisted = {0};   /* maps a node to its place in `inputs`, counted from 1 */
    struct index dependents = {0}; /* how many of those of a node are not listed yet */
    for (size_t i = 0; i < count; i++) {
        remember_number(&unlisted, digest_of_pointer(nodes[i]), inputs.count + 1);
        push_inputs(&inputs, nodes[i]);
    }
    vector_each(input, &inputs) {
        struct digest key = digest_of_pointer(*input);
        remember_number(&dependents, key, index_number(&dependents, key) + 1);
    }
    for (size_t i = 0; i < count; i++)
        if (!index_find(&dependents, digest_of_pointer(nodes[i])))
            push(&stack, nodes[i]);

    size_t listed = 0;
    while (stack.count) {
        CUgraphNode node = stack.items[--stack.count];
        size_t at = index_remove(&unlisted, digest_of_pointer(node)).number;
        listed += at && list_node(listing, node, depth);
        for (; at && at <= inputs.count && inputs.items[at - 1]; at++) {
            union index_value *left =
                index_find(&dependents, digest_of_pointer(inputs.items[at - 1]));
            if (left && --left->number == 0)
                push(&stack, inputs.items[at - 1]);
        }
    }
    index_free(&unlisted);
    index_free(&dependents);
    free(inputs.items);
    free(stack.items);
    return listed;
}

static void list_graph(struct graph_listing *listing, CUgraph graph, unsigned depth)
{
    size_t count = 0;
    bool is_whole = ASK(graph_nodes, graph, NULL, &count);
    if (is_whole && count) {
        CUgraphNode *nodes = calloc(count, sizeof(CUgraphNode));
        is_whole = nodes && ASK(graph_nodes, graph, nodes, &count) &&
                   list_nodes(listing, nodes, count, depth) == count;
        free(nodes);
    }
    if (!is_whole)
        listing->flags |= TRACE_GRAPH_UNLISTED;
}

void graph_list(struct graph_listing *listing, CUgraph graph, bool is_loaded)
{
    *listing = (struct graph_listing){.is_loaded = is_loaded};
    list_graph(listing, graph, 0);
}

void graph_merge_nodes(struct graph_listing *listing)
{
    struct graph_node *nodes = listing->nodes.items;
    struct index positions = {0}; /* counted from 1 */
    size_t count = 0;
    vector_each(node, &listing->nodes) {
        if (!node->is_kernel || node->disabled)
            continue;
        union index_value *at = index_add(&positions, digest_of(&node->runs, sizeof node->runs, 0));
        if (at && at->number) {
            nodes[at->number - 1].further += 1 + node->further;
            continue;
        }
        nodes[count++] =
            (struct graph_node){.runs = node->runs, .further = node->further, .is_kernel = true};
        if (at)
            at->number = count;
    }
    index_free(&positions);
    listing->nodes.count = count;
    struct graph_node *smaller = count ? realloc(nodes, count * sizeof *nodes) : NULL;
    if (smaller) {
        listing->nodes.items = smaller;
        listing->nodes.capacity = count;
    }
}
