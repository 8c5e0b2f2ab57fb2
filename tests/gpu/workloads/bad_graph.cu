// Replays a graph of 30 kernels, of which one writes through a null pointer.
#include "check.cuh"

#include <utility>

template <int N> __global__ void stage(int *out)
{
    out[threadIdx.x] = N; // guilty
}

template <int... N>
static void launch_all(std::integer_sequence<int, N...>, int *out, cudaStream_t stream)
{
    const int unused[] = {(stage<N><<<2, 32, 0, stream>>>(N == 17 ? nullptr : out), 0)...};
    (void)unused;
}

int main()
{
    int *out;
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    CHECK(cudaMalloc(&out, 1024));
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch_all(std::make_integer_sequence<int, 30>(), out, stream);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&exec, graph, 0));
    CHECK(cudaGraphLaunch(exec, stream));
    CHECK(cudaStreamSynchronize(stream));
}
