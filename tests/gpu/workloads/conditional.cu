// A loop that the GPU decides on. Prints how often each kernel ran, as JSON.
#include "check.cuh"

__device__ unsigned runs[3];

extern "C" __global__ void before_loop()
{
    runs[0]++;
}
extern "C" __global__ void loop_body(cudaGraphConditionalHandle again)
{
    cudaGraphSetConditional(again, ++runs[1] % 5 != 0);
}
extern "C" __global__ void after_loop()
{
    runs[2]++;
}

static cudaGraphNode_t add(cudaGraph_t graph, cudaGraphNode_t after, cudaGraphNodeParams *params)
{
    cudaGraphNode_t node;
#if CUDART_VERSION >= 13000
    CHECK(cudaGraphAddNode(&node, graph, after ? &after : nullptr, nullptr, after ? 1 : 0, params));
#else
    CHECK(cudaGraphAddNode(&node, graph, after ? &after : nullptr, after ? 1 : 0, params));
#endif
    return node;
}

static cudaGraphNode_t add_kernel(cudaGraph_t graph, cudaGraphNode_t after, void *kernel,
                                  void **arguments = nullptr)
{
    cudaGraphNodeParams params = {};
    params.type = cudaGraphNodeTypeKernel;
    params.kernel.func = kernel;
    params.kernel.gridDim = params.kernel.blockDim = dim3(1);
    params.kernel.kernelParams = arguments;
    return add(graph, after, &params);
}

int main()
{
    cudaGraph_t graph;
    cudaGraphConditionalHandle again;
    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphConditionalHandleCreate(&again, graph, 1, cudaGraphCondAssignDefault));

    cudaGraphNodeParams loop = {};
    loop.type = cudaGraphNodeTypeConditional;
    loop.conditional.handle = again;
    loop.conditional.type = cudaGraphCondTypeWhile;
    loop.conditional.size = 1;
    cudaGraphNode_t node = add(graph, add_kernel(graph, nullptr, (void *)before_loop), &loop);
    void *arguments[] = {&again};
    add_kernel(loop.conditional.phGraph_out[0], nullptr, (void *)loop_body, arguments);
    add_kernel(graph, node, (void *)after_loop);

    cudaGraphExec_t exec;
    CHECK(cudaGraphInstantiate(&exec, graph, 0));
    for (int i = 0; i < 4; i++)
        CHECK(cudaGraphLaunch(exec, nullptr));
    CHECK(cudaDeviceSynchronize());

    unsigned ran[3];
    CHECK(cudaMemcpyFromSymbol(ran, runs, sizeof ran));
    std::printf("{\"before_loop\": %u, \"loop_body\": %u, \"after_loop\": %u}\n", ran[0], ran[1],
                ran[2]);
}
