// Graphs made and changed in every way that alters what a replay runs. The number in a kernel's
// name says which case it belongs to, so that a wrong count names the case.
#include "check.cuh"

template <int N> __global__ void step()
{
}

static cudaStream_t stream;

template <int N> static cudaKernelNodeParams call()
{
    cudaKernelNodeParams params = {};
    params.func = (void *)step<N>;
    params.gridDim = dim3(2);
    params.blockDim = dim3(32);
    return params;
}

template <int N> static cudaGraphNode_t add(cudaGraph_t graph)
{
    cudaKernelNodeParams params = call<N>();
    cudaGraphNode_t node;
    CHECK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &params));
    return node;
}

static cudaGraph_t empty_graph()
{
    cudaGraph_t graph;
    CHECK(cudaGraphCreate(&graph, 0));
    return graph;
}

template <int... N> static cudaGraph_t graph_of()
{
    cudaGraph_t graph = empty_graph();
    (add<N>(graph), ...);
    return graph;
}

static cudaGraphNode_t add_child(cudaGraph_t graph, cudaGraph_t child)
{
    cudaGraphNode_t node;
    CHECK(cudaGraphAddChildGraphNode(&node, graph, nullptr, 0, child));
    CHECK(cudaGraphDestroy(child));
    return node;
}

static cudaGraphExec_t instantiate(cudaGraph_t graph)
{
    cudaGraphExec_t exec;
    CHECK(cudaGraphInstantiate(&exec, graph, 0));
    return exec;
}

static void replay(cudaGraphExec_t exec, int times)
{
    for (int i = 0; i < times; i++)
        CHECK(cudaGraphLaunch(exec, stream));
    CHECK(cudaStreamSynchronize(stream));
}

static cudaError_t update(cudaGraphExec_t exec, cudaGraph_t graph)
{
    cudaGraphExecUpdateResultInfo info;
    return cudaGraphExecUpdate(exec, graph, &info);
}

static void captured_with_a_join()
{
    cudaStream_t side, outside;
    cudaEvent_t fork, join;
    CHECK(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
    CHECK(cudaStreamCreateWithFlags(&outside, cudaStreamNonBlocking));
    CHECK(cudaEventCreate(&fork));
    CHECK(cudaEventCreate(&join));

    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    step<10><<<1, 32, 0, stream>>>();
    CHECK(cudaEventRecord(fork, stream));
    CHECK(cudaStreamWaitEvent(side, fork));
    step<11><<<1, 32, 0, side>>>();
    step<12><<<1, 32, 0, outside>>>(); // runs now, capture or not
    CHECK(cudaEventRecord(join, side));
    CHECK(cudaStreamWaitEvent(stream, join));
    step<10><<<2, 32, 0, stream>>>();
    CHECK(cudaStreamEndCapture(stream, &graph));

    cudaGraphExec_t exec = instantiate(graph);
    CHECK(cudaGraphDestroy(graph));
    replay(exec, 7);
    step<11><<<1, 32, 0, side>>>();
    CHECK(cudaGraphExecDestroy(exec));
}

static void captured_on_the_default_stream()
{
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    cudaStream_t own = nullptr;
#else
    cudaStream_t own = cudaStreamPerThread;
#endif
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(own, cudaStreamCaptureModeThreadLocal));
    step<20><<<1, 32, 0, own>>>();
    CHECK(cudaStreamEndCapture(own, &graph));
    cudaGraphExec_t exec = instantiate(graph);
    for (int i = 0; i < 3; i++)
        CHECK(cudaGraphLaunch(exec, own));

    CHECK(cudaStreamBeginCapture(own, cudaStreamCaptureModeThreadLocal));
    step<21><<<1, 32, 0, own>>>(); // never replayed
    CHECK(cudaStreamEndCapture(own, &graph));
}

static void hand_built_with_children()
{
    cudaGraph_t graph = graph_of<30, 30, 31>(), child = graph_of<32>();
    add_child(child, graph_of<33>());
    cudaGraphNode_t node = add_child(graph, child);
    cudaGraphExec_t exec = instantiate(graph);
    add<34>(graph); // too late for exec
    replay(exec, 5);

    cudaGraph_t other = graph_of<35>();
    add_child(other, graph_of<36>());
    CHECK(cudaGraphExecChildGraphNodeSetParams(exec, node, other));
    replay(exec, 3);
    CHECK(cudaGraphExecDestroy(exec));
}

static void updated_whole()
{
    cudaGraphExec_t exec = instantiate(graph_of<40, 41>());
    replay(exec, 2);
    CHECK(update(exec, graph_of<40, 42>()));
    replay(exec, 3);
    REFUSED(update(exec, graph_of<43, 43, 43>()));
    replay(exec, 5);
    CHECK(cudaGraphExecDestroy(exec));
}

static void updated_by_node()
{
    cudaGraph_t graph = graph_of<50>();
    cudaGraphNode_t node = add<51>(graph);
    cudaGraphExec_t exec = instantiate(graph), untouched = instantiate(graph);
    replay(exec, 2);
    cudaKernelNodeParams params = call<52>();
    CHECK(cudaGraphExecKernelNodeSetParams(exec, node, &params));
    replay(exec, 3);
    replay(untouched, 11);

    cudaGraphNodeParams generic = {};
    generic.type = cudaGraphNodeTypeKernel;
    generic.kernel.func = (void *)step<53>;
    generic.kernel.gridDim = generic.kernel.blockDim = dim3(1);
    CHECK(cudaGraphExecNodeSetParams(exec, node, &generic));
    replay(exec, 5);
}

static void disabled_through_an_update()
{
    cudaGraph_t graph = graph_of<60>();
    cudaGraphNode_t node = add<61>(graph);
    cudaGraphExec_t exec = instantiate(graph);
    replay(exec, 2);
    CHECK(cudaGraphNodeSetEnabled(exec, node, 0));
    replay(exec, 3);
    CHECK(update(exec, graph_of<60, 62>()));
    replay(exec, 5);
    CHECK(cudaGraphNodeSetEnabled(exec, node, 1));
    replay(exec, 7);
}

static void disabled_inside_a_child()
{
    cudaGraph_t graph = graph_of<70>(), embedded;
    CHECK(cudaGraphChildGraphNodeGetGraph(add_child(graph, graph_of<71>()), &embedded));
    cudaGraphNode_t node = add<72>(embedded);
    cudaGraphExec_t exec = instantiate(graph);
    replay(exec, 2);
    // Whether a driver takes a child's node is its own affair; the count must follow its answer.
    cudaError_t answer = cudaGraphNodeSetEnabled(exec, node, 0);
    std::printf("disabling a node inside a child: %s\n", cudaGetErrorName(answer));
    forget_error();
    replay(exec, 3);
}

int main()
{
    // The second round meets handles that the first one's context had used.
    for (int round = 0; round < 2; round++) {
        CHECK(cudaStreamCreate(&stream));
        captured_with_a_join();
        captured_on_the_default_stream();
        hand_built_with_children();
        updated_whole();
        updated_by_node();
        disabled_through_an_update();
        disabled_inside_a_child();
        CHECK(cudaGetLastError());
        CHECK(cudaDeviceSynchronize());
        if (round == 0)
            CHECK(cudaDeviceReset());
    }
}
