/* Lists the kernel nodes of a graph and of its child graphs, by asking the driver. */
#include "record/cuda/graph_nodes.h"

#include "record/core/counters.h"
#include "record/core/define.h"
#include "record/cuda/driver.h"
#include "record/cuda/kernels.h"
#include "record/cuda/resources.h"

enum {
    DEEPEST_NESTING = 128
};

struct vertex {
    CUgraphNode handle;
    size_t first_input, inputs; /* in `topology.inputs` */
    bool feeds_another, visited;
};

struct topology {
    struct vertex *vertices;
    size_t count;
    VECTOR(size_t) inputs;
};

static void list_graph(struct graph_listing *listing, CUgraph graph, unsigned depth);

struct trace_graph_entry graph_entry_of(const CUDA_KERNEL_NODE_PARAMS_v2 *params)
{
    struct trace_shape config = {{params->gridDimX, params->gridDimY, params->gridDimZ},
                                 {params->blockDimX, params->blockDimY, params->blockDimZ},
                                 params->sharedMemBytes};
    LOCKED();
    trace_ref kernel = params->func ? kernel_of(params->func, DRIVER_HANDLE, params->kern)
                                    : kernel_of(params->kern, DRIVER_HANDLE, NULL);
    return (struct trace_graph_entry){kernel, launch_config_of(kernel, &config), .times = 1};
}

static bool list_node(struct graph_listing *listing, CUgraphNode handle, unsigned depth)
{
    CUgraphNodeType type;
    if (!ASK(node_type, handle, &type))
        return false;
    if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        listing->flags |= TRACE_GRAPH_CONDITIONAL;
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
    listing->nodes.items[position].nested = listing->nodes.count - position - 1;
    return true;
}

static bool ask_inputs(CUgraphNode node, CUgraphNode *inputs, CUgraphEdgeData *edges, size_t *count)
{
    return ASK(node_inputs, node, inputs, edges, count) || ASK(node_inputs_v1, node, inputs, count);
}

static void add_inputs(struct topology *topology, struct vertex *vertex,
                       const struct index *vertex_of_handle)
{
    size_t count = 0;
    if (!ask_inputs(vertex->handle, NULL, NULL, &count) || !count)
        return;
    CUgraphNode *handles = calloc(count, sizeof(CUgraphNode) + sizeof(CUgraphEdgeData));
    if (!handles ||
        !ask_inputs(vertex->handle, handles, (CUgraphEdgeData *)(handles + count), &count))
        count = 0;

    vertex->first_input = topology->inputs.count;
    for (size_t i = 0; i < count; i++) {
        struct vertex *input = index_pointer(vertex_of_handle, digest_of_pointer(handles[i]));
        size_t *slot = input ? vector_push(&topology->inputs) : NULL;
        if (slot) {
            *slot = input - topology->vertices;
            input->feeds_another = true;
            vertex->inputs++;
        }
    }
    free(handles);
}

static bool read_topology(struct topology *topology, CUgraph graph)
{
    size_t count = 0;
    if (!ASK(graph_nodes, graph, NULL, &count))
        return false;
    if (!count)
        return true;
    CUgraphNode *handles = calloc(count, sizeof(CUgraphNode));
    topology->vertices = calloc(count, sizeof *topology->vertices);
    bool whole = handles && topology->vertices && ASK(graph_nodes, graph, handles, &count);

    struct index vertex_of_handle = {0};
    for (size_t i = 0; whole && i < count; i++) {
        remember_pointer(&vertex_of_handle, digest_of_pointer(handles[i]), &topology->vertices[i]);
        topology->vertices[topology->count++].handle = handles[i];
    }
    for (size_t i = 0; i < topology->count; i++)
        add_inputs(topology, &topology->vertices[i], &vertex_of_handle);
    index_free(&vertex_of_handle);
    free(handles);
    return whole;
}

/* cuGraphExecUpdate pairs nodes by the order of the last nodes and of each node's dependencies, not
 * by the order in which they were added. This lists them in that order too. */
static bool list_topology(struct graph_listing *listing, struct topology *topology, unsigned depth)
{
    size_t *stack = calloc(topology->count + topology->inputs.count + 1, sizeof *stack);
    if (!stack)
        return false;
    size_t height = 0;
    for (size_t i = 0; i < topology->count; i++)
        if (!topology->vertices[i].feeds_another)
            stack[height++] = i;

    size_t listed = 0;
    while (height) {
        struct vertex *vertex = &topology->vertices[stack[--height]];
        if (vertex->visited)
            continue;
        vertex->visited = true;
        listed += list_node(listing, vertex->handle, depth);
        for (size_t i = 0; i < vertex->inputs; i++)
            stack[height++] = topology->inputs.items[vertex->first_input + i];
    }
    free(stack);
    return listed == topology->count;
}

static void list_graph(struct graph_listing *listing, CUgraph graph, unsigned depth)
{
    struct topology topology = {0};
    if (!read_topology(&topology, graph) || !list_topology(listing, &topology, depth))
        listing->flags |= TRACE_GRAPH_UNLISTED;
    free(topology.vertices);
    free(topology.inputs.items);
}

void graph_list(struct graph_listing *listing, CUgraph graph, bool is_loaded)
{
    *listing = (struct graph_listing){.is_loaded = is_loaded};
    list_graph(listing, graph, 0);
}
