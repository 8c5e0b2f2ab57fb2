/* Runs a kernel for each limit on occupancy, and prints the driver's occupancy of each as JSON. */
#include "check.cuh"

#include <cuda.h>

#define KERNEL extern "C" __global__ void

static float *data;

/* Every value depends on another one in each round, so all of them stay in registers. */
KERNEL many_registers(float *x, int rounds)
{
    float values[96];
#pragma unroll
    for (int i = 0; i < 96; i++)
        values[i] = x[i + threadIdx.x];
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < 96; i++)
            values[i] = values[i] * values[(i + 1) % 96] + 1;
    }
#pragma unroll
    for (int i = 0; i < 96; i++)
        x[i + threadIdx.x] = values[i];
}

/* An index that is known only at run time puts the array into local memory. */
template <int count> __device__ void use_local(float *x, int at)
{
    volatile float values[count];
#pragma unroll 1
    for (int i = 0; i < count; i++)
        values[i] = x[i];
    x[threadIdx.x] = values[at];
}

template <int count> __device__ void use_shared(float *x, int at)
{
    __shared__ float tile[count];
    tile[threadIdx.x] = x[threadIdx.x];
    __syncthreads();
    x[threadIdx.x] = tile[at];
}

#define KERNEL_USING(name, use)   \
    KERNEL name(float *x, int at) \
    {                             \
        use(x, at);               \
    }

__device__ void use_little(float *x, int at)
{
    x[threadIdx.x] = at;
}

KERNEL_USING(local_array, use_local<100>)
KERNEL_USING(static_shared, use_shared<10000>)
KERNEL_USING(small_carveout, use_shared<2000>)
KERNEL_USING(dynamic_shared, use_little)
KERNEL_USING(small_blocks, use_little)
KERNEL_USING(odd_blocks, use_little)
KERNEL_USING(only_in_graph, use_shared<9000>)
KERNEL_USING(beside_capture, use_local<50>)

typedef void kernel_function(float *, int);

static void print_occupancy(const char *name, kernel_function *kernel, int threads, size_t dynamic)
{
    static const char *separator = "{";
    CUfunction function;
    int blocks, sm_threads;
    CHECK(cudaGetFuncBySymbol(&function, (const void *)kernel));
    CHECK((cudaError_t)cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, threads,
                                                                   dynamic));
    CHECK(cudaDeviceGetAttribute(&sm_threads, cudaDevAttrMaxThreadsPerMultiProcessor, 0));
    std::printf("%s\"%s\": %.17g", separator, name, (double)blocks * threads / sm_threads);
    separator = ", ";
}

#define RUN(kernel, threads, dynamic, stream)               \
    do {                                                    \
        kernel<<<4, threads, dynamic, stream>>>(data, 1);   \
        CHECK(cudaGetLastError());                          \
        print_occupancy(#kernel, kernel, threads, dynamic); \
    } while (0)

int main()
{
    const int large = 60 << 10;
    CHECK(cudaMalloc(&data, 1 << 20));
    CHECK(cudaFuncSetAttribute(dynamic_shared, cudaFuncAttributeMaxDynamicSharedMemorySize, large));
    CHECK(cudaFuncSetAttribute(small_carveout, cudaFuncAttributePreferredSharedMemoryCarveout, 10));

    RUN(many_registers, 256, 0, 0);
    RUN(local_array, 256, 0, 0);
    RUN(static_shared, 128, 0, 0);
    RUN(small_carveout, 128, 0, 0);
    RUN(small_blocks, 32, 0, 0);
    RUN(odd_blocks, 608, 0, 0);

    /* The most-launched configuration is neither the first nor the last. */
    dynamic_shared<<<4, 256>>>(data, 1);
    dynamic_shared<<<4, 64, large>>>(data, 1);
    RUN(dynamic_shared, 64, large, 0);
    dynamic_shared<<<4, 512>>>(data, 1);

    cudaStream_t capturing, other;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    CHECK(cudaStreamCreateWithFlags(&capturing, cudaStreamNonBlocking));
    CHECK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    CHECK(cudaStreamBeginCapture(capturing, cudaStreamCaptureModeGlobal));
    only_in_graph<<<4, 128, 0, capturing>>>(data, 1);
    RUN(beside_capture, 256, 0, other);
    CHECK(cudaStreamEndCapture(capturing, &graph));
    CHECK(cudaGraphInstantiate(&exec, graph));
    CHECK(cudaGraphLaunch(exec, capturing));
    print_occupancy("only_in_graph", only_in_graph, 128, 0);

    CHECK(cudaDeviceSynchronize());
    std::puts("}");
}
