/* Graphs: captured, built by hand, nested, updated and with nodes turned off. */
#include "support.h"

#include <dlfcn.h>

static CUcontext context;
static CUfunction a, b, c;

static void set_up(void)
{
    context = use_device(0);
    a = load_function("a");
    b = (CUfunction)load_kernel("b");
    c = load_function("c");
}

/* The variant of a function that a program built with an older toolkit gets. */
static void *variant(const char *name, int version)
{
    void *function;
    OK(cuGetProcAddress(name, &function, version, 0, NULL));
    ASSERT(function);
    return function;
}

static CUDA_KERNEL_NODE_PARAMS params_for(CUfunction function, unsigned blocks)
{
    return (CUDA_KERNEL_NODE_PARAMS){function, blocks, 1, 1, 32, 1, 1, .sharedMemBytes = 0};
}

static CUgraph new_graph(void)
{
    CUgraph graph;
    OK(cuGraphCreate(&graph, 0));
    return graph;
}

static CUgraphNode add_kernel(CUgraph graph, CUfunction function, CUgraphNode after)
{
    CUgraphNode node;
    CUDA_KERNEL_NODE_PARAMS params = params_for(function, 1);
    OK(cuGraphAddKernelNode(&node, graph, &after, after ? 1 : 0, &params));
    return node;
}

static CUgraphNode add_child(CUgraph graph, CUgraph child)
{
    CUgraphNode node;
    OK(cuGraphAddChildGraphNode(&node, graph, NULL, 0, child));
    return node;
}

static CUgraph chain(CUfunction first, CUfunction second)
{
    CUgraph graph = new_graph();
    add_kernel(graph, second, add_kernel(graph, first, NULL));
    return graph;
}

static CUgraphNode node_of(CUgraph graph, size_t index)
{
    CUgraphNode nodes[4];
    size_t count = COUNT_OF(nodes);
    OK(cuGraphGetNodes(graph, nodes, &count));
    ASSERT(index < count);
    return nodes[index];
}

static CUgraphExec instantiate(CUgraph graph)
{
    CUgraphExec exec;
    OK(cuGraphInstantiate(&exec, graph, 0));
    return exec;
}

static CUresult update(CUgraphExec exec, CUgraph graph)
{
    CUgraphExecUpdateResultInfo info;
    return cuGraphExecUpdate(exec, graph, &info);
}

static void replay(CUgraphExec exec, int times)
{
    for (int i = 0; i < times; i++)
        OK(cuGraphLaunch(exec, NULL));
}

static CUstream begin_capture(void)
{
    CUstream stream = new_stream();
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    return stream;
}

static CUgraph end_capture(CUstream stream)
{
    CUgraph graph;
    OK(cuStreamEndCapture(stream, &graph));
    return graph;
}

static void captured(void)
{
    set_up();
    CUstream stream = begin_capture();
    launch_on(stream, a, 2);
    launch_on(stream, b, 1);
    CUgraph graph = end_capture(stream);
    CUgraphExec exec = instantiate(graph);
    OK(cuGraphDestroy(graph));
    replay(exec, 10);
    launch_on(stream, a, 1);
}

static void never_replayed(void)
{
    set_up();
    CUstream stream = begin_capture();
    launch_on(stream, a, 3);
    instantiate(end_capture(stream));
}

/* One stream joins the capture through an event, while two others go on launching. */
static void joined(void)
{
    set_up();
    CUstream side = new_stream();
    CUstream bystander = new_stream();
    CUevent event;
    OK(cuEventCreate(&event, 0));
    launch_on(side, b, 1);

    CUstream origin = begin_capture();
    launch_on(origin, a, 1);
    OK(cuEventRecord(event, origin));
    OK(cuStreamWaitEvent(side, event, 0));
    launch_on(side, b, 1);
    launch_on(bystander, c, 2);
    launch(c, 1);
    OK(cuEventRecord(event, side));
    OK(cuStreamWaitEvent(origin, event, 0));
    replay(instantiate(end_capture(origin)), 10);
    launch_on(side, b, 1);
}

static void captured_per_thread(void)
{
    set_up();
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    CUresult (*begin)(CUstream) = dlsym(driver, "cuStreamBeginCapture_ptsz");
    __typeof__(cuLaunchKernel) *launch_ptsz = dlsym(driver, "cuLaunchKernel_ptsz");
    OK(begin(NULL));
    OK(launch_ptsz(a, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
    launch_on(CU_STREAM_PER_THREAD, b, 1);
    replay(instantiate(end_capture(CU_STREAM_PER_THREAD)), 10);
}

static void captured_into_graph(void)
{
    set_up();
    CUgraph graph = new_graph();
    CUgraphNode first = add_kernel(graph, a, NULL);
    CUstream stream = new_stream();
    OK(cuStreamBeginCaptureToGraph(stream, graph, &first, NULL, 1, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch_on(stream, b, 1);
    replay(instantiate(end_capture(stream)), 10);
}

static void spoiled_capture(void)
{
    set_up();
    CUgraphExec exec = instantiate(chain(a, b));
    CUstream stream = begin_capture();
    CUgraph graph;
    EXPECT(cuGraphLaunch(exec, stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    EXPECT(try_launch(a, stream), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    EXPECT(cuStreamEndCapture(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    launch_on(stream, c, 1);
}

static void hand_built(void)
{
    set_up();
    CUgraph graph = chain(a, a);
    CUgraphNode node;
    CUDA_KERNEL_NODE_PARAMS by_kernel = params_for(NULL, 5);
    by_kernel.kern = (CUkernel)b;
    OK(cuGraphAddKernelNode(&node, graph, NULL, 0, &by_kernel));
    OK(cuGraphAddEmptyNode(&node, graph, NULL, 0));
    CUgraphExec exec = instantiate(graph);
    add_kernel(graph, c, NULL); /* too late to be in the executable graph */
    replay(exec, 10);
}

static void cloned(void)
{
    set_up();
    CUgraph original = chain(a, b);
    CUgraph clone;
    CUDA_KERNEL_NODE_PARAMS params = params_for(c, 1);
    OK(cuGraphClone(&clone, original));
    OK(cuGraphKernelNodeSetParams(node_of(clone, 0), &params));
    replay(instantiate(original), 1);
    replay(instantiate(clone), 10);
}

static void nested(void)
{
    set_up();
    CUgraph inner = chain(a, b);
    CUgraph middle = new_graph();
    CUgraph outer = new_graph();
    add_child(middle, inner);
    add_child(middle, inner);
    add_child(outer, middle);
    add_kernel(outer, c, NULL);
    replay(instantiate(outer), 10);
}

static void instantiate_forms(void)
{
    set_up();
    CUgraph graph = chain(a, b);
    CUgraphExec exec;
    for (int version = 10000; version <= 11000; version += 1000) {
        CUresult (*with_log)(CUgraphExec *, CUgraph, CUgraphNode *, char *, size_t) =
            variant("cuGraphInstantiate", version);
        char log[] = "stale";
        OK(with_log(&exec, graph, NULL, log, sizeof log));
        EXPECT(log[0], '\0');
        replay(exec, 1);
    }
    CUDA_GRAPH_INSTANTIATE_PARAMS params = {0};
    OK(cuGraphInstantiateWithParams(&exec, graph, &params));
    replay(exec, 10);
    __typeof__(cuGraphInstantiateWithParams) *ptsz =
        dlsym(RTLD_DEFAULT, "cuGraphInstantiateWithParams_ptsz");
    OK(ptsz(&exec, graph, &params));
    replay(exec, 100);
}

static void updated(void)
{
    set_up();
    CUgraphExec exec = instantiate(chain(a, a));
    replay(exec, 1);
    OK(update(exec, chain(a, b)));
    replay(exec, 10);

    CUresult (*update_v1)(CUgraphExec, CUgraph, CUgraphNode *, CUgraphExecUpdateResult *) =
        variant("cuGraphExecUpdate", 10020);
    CUgraphNode error_node;
    CUgraphExecUpdateResult result = CU_GRAPH_EXEC_UPDATE_ERROR;
    OK(update_v1(exec, chain(c, b), &error_node, &result));
    EXPECT(result, CU_GRAPH_EXEC_UPDATE_SUCCESS);
    replay(exec, 100);
}

static void updated_after_its_graph_ended(void)
{
    set_up();
    CUgraph graph = chain(a, a);
    CUgraphExec exec = instantiate(graph);
    OK(cuGraphDestroy(graph));
    replay(exec, 1);
    OK(update(exec, chain(a, b)));
    replay(exec, 10);
    OK(update(exec, chain(c, c)));
    replay(exec, 100);
}

static void disabled_before_its_graph_ended(void)
{
    set_up();
    CUgraph graph = chain(a, a);
    CUgraphExec exec = instantiate(graph);
    OK(cuGraphNodeSetEnabled(exec, node_of(graph, 0), 0));
    OK(cuGraphDestroy(graph));
    replay(exec, 1);
    OK(update(exec, chain(b, c)));
    replay(exec, 10);
}

static void failed_updates(void)
{
    set_up();
    CUgraph graph = chain(a, b);
    CUgraphExec exec = instantiate(graph);
    CUgraph other = chain(c, c);
    add_kernel(other, c, NULL);
    CUDA_KERNEL_NODE_PARAMS empty = params_for(c, 0);
    EXPECT(update(exec, other), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    EXPECT(cuGraphExecKernelNodeSetParams(exec, node_of(graph, 0), &empty),
           CUDA_ERROR_INVALID_VALUE);
    EXPECT(cuGraphNodeSetEnabled(exec, node_of(other, 0), 0), CUDA_ERROR_INVALID_VALUE);
    replay(exec, 10);
}

static void node_parameters(void)
{
    set_up();
    CUgraph graph = new_graph();
    CUgraphNode node = add_kernel(graph, a, NULL);
    CUgraphExec exec = instantiate(graph);
    replay(exec, 1);

    CUDA_KERNEL_NODE_PARAMS params = params_for(NULL, 2);
    params.kern = (CUkernel)b;
    OK(cuGraphExecKernelNodeSetParams(exec, node, &params));
    replay(exec, 10);

    CUresult (*set_v1)(CUgraphExec, CUgraphNode, const CUDA_KERNEL_NODE_PARAMS_v1 *) =
        variant("cuGraphExecKernelNodeSetParams", 10010);
    OK(set_v1(exec, node, &(CUDA_KERNEL_NODE_PARAMS_v1){c, 3, 1, 1, 32, 1, 1, 0, NULL, NULL}));
    replay(exec, 100);

    CUgraphNodeParams generic = {.type = CU_GRAPH_NODE_TYPE_KERNEL,
                                 .kernel = {a, 4, 1, 1, 32, 1, 1}};
    OK(cuGraphExecNodeSetParams(exec, node, &generic));
    replay(exec, 1000);
}

static void disabled(void)
{
    set_up();
    CUgraph graph = chain(a, b);
    CUgraphExec exec = instantiate(graph);
    CUgraphExec twin = instantiate(graph);
    replay(exec, 1);
    OK(cuGraphNodeSetEnabled(exec, node_of(graph, 0), 0));
    replay(exec, 10);
    replay(twin, 100);
    OK(cuGraphNodeSetEnabled(exec, node_of(graph, 0), 1));
    replay(exec, 1000);
}

static void disabled_through_update(void)
{
    set_up();
    CUgraph graph = chain(a, b);
    CUgraphExec exec = instantiate(graph);
    CUDA_KERNEL_NODE_PARAMS params = params_for(c, 2);
    OK(cuGraphNodeSetEnabled(exec, node_of(graph, 0), 0));
    OK(update(exec, chain(c, a)));
    replay(exec, 1);
    OK(cuGraphExecKernelNodeSetParams(exec, node_of(graph, 0), &params));
    replay(exec, 10);
    OK(cuGraphNodeSetEnabled(exec, node_of(graph, 0), 1));
    replay(exec, 100);
}

/* An update pairs nodes by their edges, not by the order in which they were added. */
static void disabled_through_reordered_update(void)
{
    set_up();
    CUgraph graph = chain(a, b);
    CUgraphExec exec = instantiate(graph);
    OK(cuGraphNodeSetEnabled(exec, node_of(graph, 0), 0));

    CUgraph backwards = new_graph();
    CUgraphNode last = add_kernel(backwards, c, NULL);
    CUgraphNode first = add_kernel(backwards, a, NULL);
    CUresult (*add_edges)(CUgraph, const CUgraphNode *, const CUgraphNode *, size_t) =
        variant("cuGraphAddDependencies", 10000);
    OK(add_edges(backwards, &first, &last, 1));
    OK(update(exec, backwards));
    replay(exec, 10);
}

static void inside_child(void)
{
    set_up();
    CUgraph parent = new_graph();
    CUgraphNode child_node = add_child(parent, chain(a, b));
    CUgraph child;
    OK(cuGraphChildGraphNodeGetGraph(child_node, &child));
    CUgraphExec exec = instantiate(parent);

    OK(cuGraphNodeSetEnabled(exec, node_of(child, 0), 0));
    replay(exec, 1); /* b */
    CUDA_KERNEL_NODE_PARAMS params = params_for(c, 1);
    OK(cuGraphExecKernelNodeSetParams(exec, node_of(child, 1), &params));
    replay(exec, 10); /* c */
    OK(cuGraphExecChildGraphNodeSetParams(exec, child_node, chain(b, a)));
    replay(exec, 100); /* a */
    CUgraphNodeParams generic = {.type = CU_GRAPH_NODE_TYPE_GRAPH, .graph = {.graph = chain(c, b)}};
    OK(cuGraphExecNodeSetParams(exec, child_node, &generic));
    OK(cuGraphNodeSetEnabled(exec, node_of(child, 0), 1));
    replay(exec, 1000); /* c, b */
}

static void reused_handle(void)
{
    set_up();
    CUgraphExec first = instantiate(chain(a, a));
    replay(first, 1);
    OK(cuGraphExecDestroy(first));
    EXPECT(cuGraphLaunch(first, NULL), CUDA_ERROR_INVALID_VALUE);
    CUgraphExec second = instantiate(chain(b, c));
    ASSERT(second == first);
    replay(second, 10);
}

/* a, then a loop that runs b three times. */
static CUgraphExec with_loop(void)
{
    CUgraph graph = new_graph();
    CUgraphNode first = add_kernel(graph, a, NULL);
    CUgraphNode loop;
    CUgraphNodeParams params = {
        .type = CU_GRAPH_NODE_TYPE_CONDITIONAL,
        .conditional = {.type = CU_GRAPH_COND_TYPE_WHILE, .size = 1, .ctx = context}};
    OK(cuGraphConditionalHandleCreate(&params.conditional.handle, graph, context, 3,
                                      CU_GRAPH_COND_ASSIGN_DEFAULT));
    CUresult (*add_node)(CUgraphNode *, CUgraph, const CUgraphNode *, size_t, CUgraphNodeParams *) =
        variant("cuGraphAddNode", 12020);
    OK(add_node(&loop, graph, &first, 1, &params));
    add_kernel(params.conditional.phGraph_out[0], b, NULL);
    return instantiate(graph);
}

static void conditional(void)
{
    set_up();
    replay(with_loop(), 10);
}

static void many_node_updates(void)
{
    set_up();
    CUgraph graph = chain(a, b);
    CUgraphExec exec = instantiate(graph);
    for (unsigned i = 0; i < 20000; i++) {
        CUDA_KERNEL_NODE_PARAMS params = params_for(i % 2 ? a : c, i + 1);
        OK(cuGraphExecKernelNodeSetParams(exec, node_of(graph, 0), &params));
        replay(exec, 1);
    }
}

/* A graph of 40 kernels, whose shapes depend on the step. */
static CUgraph capture_step(unsigned step)
{
    CUstream stream = begin_capture();
    for (unsigned i = 0; i < 40; i++)
        OK(cuLaunchKernel(i % 4 ? a : b, 1 + step % (i + 2), 1, 1, 32, 1, 1, 0, stream, NULL,
                          NULL));
    CUgraph graph = end_capture(stream);
    OK(cuStreamDestroy(stream));
    return graph;
}

static void many_graph_updates(void)
{
    set_up();
    CUgraphExec exec = instantiate(capture_step(0));
    for (unsigned step = 0; step < 5000; step++) {
        CUgraph graph = capture_step(step);
        OK(update(exec, graph));
        OK(cuGraphDestroy(graph));
        replay(exec, 1);
    }
}

static void many_instantiations(void)
{
    set_up();
    for (unsigned step = 0; step < 5000; step++) {
        CUgraph graph = capture_step(step);
        CUgraphExec exec = instantiate(graph);
        replay(exec, 1);
        OK(cuGraphExecDestroy(exec));
        OK(cuGraphDestroy(graph));
    }
}

MAIN(SCENARIO(captured), SCENARIO(never_replayed), SCENARIO(joined), SCENARIO(captured_per_thread),
     SCENARIO(captured_into_graph), SCENARIO(spoiled_capture), SCENARIO(hand_built),
     SCENARIO(cloned), SCENARIO(nested), SCENARIO(instantiate_forms), SCENARIO(updated),
     SCENARIO(updated_after_its_graph_ended), SCENARIO(disabled_before_its_graph_ended),
     SCENARIO(failed_updates), SCENARIO(node_parameters), SCENARIO(disabled),
     SCENARIO(disabled_through_update), SCENARIO(disabled_through_reordered_update),
     SCENARIO(inside_child), SCENARIO(reused_handle), SCENARIO(conditional),
     SCENARIO(many_node_updates), SCENARIO(many_graph_updates), SCENARIO(many_instantiations))
