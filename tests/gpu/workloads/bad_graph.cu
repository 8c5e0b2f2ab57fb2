// Replays a graph of 30 kernels, of which one has a thread that reads far out of bounds.
#include "check.cuh"

#include <utility>

template <int N> __global__ void stage(int *out, size_t offset)
{
    size_t at = blockIdx.x == 1 && threadIdx.x == 39 ? offset : threadIdx.x;
    out[threadIdx.x] = out[at] + N; // guilty
}

template <int... N>
static void launch_all(std::integer_sequence<int, N...>, int *out, cudaStream_t stream)
{
    const int unused[] = {(stage<N><<<2, 64, 0, stream>>>(out, N == 17 ? 1UL << 38 : 0), 0)...};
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
