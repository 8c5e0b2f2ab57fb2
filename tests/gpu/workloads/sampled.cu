// Kernels of a known length, launched in every way that --sample must handle. Each counts itself.
// With the argument "waiting", a kernel waits for the CPU while others are launched, for 4 s.
#include "check.cuh"

#include <chrono>
#include <cooperative_groups.h>
#include <thread>

static const unsigned long long LENGTH_NS = 200000;
static const int TIMES = 300;
__device__ unsigned long long executions;

__device__ unsigned long long now()
{
    unsigned long long ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

__device__ void work()
{
    for (unsigned long long start = now(); now() - start < LENGTH_NS;)
        continue;
    if (blockIdx.x == 0 && threadIdx.x == 0)
        atomicAdd(&executions, 1);
}

#define KERNEL(name)                  \
    extern "C" __global__ void name() \
    {                                 \
        work();                       \
    }
KERNEL(after_a_sync)
KERNEL(queued)
KERNEL(on_a_thread)
KERNEL(in_a_graph)
KERNEL(beside_a_capture)
KERNEL(in_a_cluster)
KERNEL(in_another_context)

extern "C" __global__ void cooperative()
{
    work();
    cooperative_groups::this_grid().sync();
}

extern "C" __global__ void dependent()
{
    cudaGridDependencySynchronize();
    work();
}

extern "C" __global__ void waits_for_the_cpu(volatile int *flag)
{
    for (unsigned long long start = now(); !*flag && now() - start < 15000000000ULL;)
        continue;
    *flag = *flag ? 2 : -1;
}

static cudaStream_t new_stream()
{
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static void repeat(void (*kernel)(), cudaStream_t stream, cudaLaunchAttribute *attribute = nullptr)
{
    cudaLaunchConfig_t config = {2, 32, 0, stream, attribute, attribute != nullptr};
    for (int i = 0; i < TIMES; i++)
        CHECK(cudaLaunchKernelEx(&config, kernel));
}

static void with_attributes()
{
    cudaLaunchAttribute attribute = {cudaLaunchAttributeCooperative};
    attribute.val.cooperative = 1;
    repeat(cooperative, 0, &attribute);
    attribute = {cudaLaunchAttributeClusterDimension};
    attribute.val.clusterDim = {2, 1, 1};
    repeat(in_a_cluster, 0, &attribute);
    attribute = {cudaLaunchAttributeProgrammaticStreamSerialization};
    attribute.val.programmaticStreamSerializationAllowed = 1;
    repeat(dependent, new_stream(), &attribute);
    CHECK(cudaDeviceSynchronize());
}

static void with_graphs()
{
    cudaStream_t stream = new_stream(), other = new_stream();
    std::thread launcher([=] { repeat(beside_a_capture, other); });
    cudaGraph_t graph;
    for (int i = 0; i < 100; i++) {
        CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        for (int node = 0; node < 3; node++)
            in_a_graph<<<1, 1, 0, stream>>>();
        CHECK(cudaStreamEndCapture(stream, &graph));
    }
    launcher.join();
    repeat(beside_a_capture, other);
    CHECK(cudaDeviceSynchronize());
    cudaGraphExec_t exec;
    CHECK(cudaGraphInstantiate(&exec, graph));
    for (int i = 0; i < TIMES / 3; i++) {
        CHECK(cudaGraphLaunch(exec, stream));
        CHECK(cudaStreamSynchronize(stream));
    }
}

static void waiting()
{
    int *flag;
    CHECK(cudaMallocHost(&flag, sizeof *flag));
    *flag = 0;
    cudaStream_t stream = new_stream();
    queued<<<1, 1, 0, stream>>>();
    waits_for_the_cpu<<<1, 1, 0, new_stream()>>>(flag);
    std::puts("waiting");
    std::fflush(stdout);
    auto until = std::chrono::steady_clock::now() + std::chrono::seconds(4);
    while (std::chrono::steady_clock::now() < until) {
        queued<<<1, 1, 0, stream>>>();
        CHECK(cudaStreamSynchronize(stream));
    }
    *flag = 1;
    CHECK(cudaDeviceSynchronize());
    expect(*flag == 2, "the release of the waiting kernel", __LINE__);
}

int main(int argc, char **)
{
    if (argc > 1) {
        waiting();
        return 0;
    }
    for (int i = 0; i < TIMES; i++) {
        after_a_sync<<<1, 1>>>();
        CHECK(cudaDeviceSynchronize());
    }
    repeat(queued, 0);
    CHECK(cudaDeviceSynchronize());
    auto on_own_stream = [] {
        repeat(on_a_thread, cudaStreamPerThread);
        CHECK(cudaStreamSynchronize(cudaStreamPerThread));
    };
    std::thread first(on_own_stream), second(on_own_stream);
    first.join();
    second.join();
    with_attributes();
    with_graphs();
    unsigned long long count;
    CHECK(cudaMemcpyFromSymbol(&count, executions, sizeof count));
    expect(count == 10 * TIMES, "the count on the GPU", __LINE__);

    CHECK(cudaDeviceReset());
    repeat(in_another_context, 0);
    CHECK(cudaDeviceSynchronize());
}
