// Launches from known lines: direct, in a template, through Thrust, and in graphs.
#include "check.cuh"

#include <thrust/execution_policy.h>
#include <thrust/fill.h>

__global__ void plain(int *value)
{
    ++*value;
}

static __global__ void file_local(int *value)
{
    --*value;
}

namespace
{
__global__ void unnamed(int *value)
{
    *value *= 2;
}
} // namespace

template <int amount> __global__ void generic(int *value)
{
    *value += amount;
}

template <int amount> static void add(int *value)
{
    generic<amount><<<1, 1>>>(value);
}

int main()
{
    int *value;
    CHECK(cudaMalloc(&value, sizeof *value));
    for (int i = 0; i < 3; i++)
        plain<<<1, 1>>>(value);
    file_local<<<1, 1>>>(value);
    unnamed<<<1, 1>>>(value);
    add<1>(value);
    add<2>(value);
    thrust::fill(thrust::device, value, value + 1, 7);

    cudaStream_t stream;
    cudaGraph_t graph, clone, parent;
    cudaGraphNode_t node;
    cudaGraphExec_t exec;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    plain<<<2, 1, 0, stream>>>(value);
    plain<<<3, 1, 0, stream>>>(value);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphClone(&clone, graph));
    CHECK(cudaGraphDestroy(graph));
    CHECK(cudaGraphCreate(&parent, 0));
    CHECK(cudaGraphAddChildGraphNode(&node, parent, nullptr, 0, clone));
    CHECK(cudaGraphInstantiate(&exec, parent));
    for (int i = 0; i < 4; i++)
        CHECK(cudaGraphLaunch(exec, stream));
    CHECK(cudaDeviceSynchronize());
}
