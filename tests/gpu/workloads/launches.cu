// Every way to launch a kernel through the runtime. Each has a kernel of its own, so that a wrong
// count names the route.
#include "check.cuh"

#include <cooperative_groups.h>
#include <thread>
#include <vector>

template <typename T, int N> __global__ void chevrons(T)
{
}
extern "C" __global__ void unmangled()
{
}
static __global__ void file_local()
{
}
__global__ void by_launch_kernel(int)
{
}
__global__ void by_launch_ex(int)
{
}
__global__ void by_handle()
{
}
__global__ void cooperative()
{
    cooperative_groups::this_grid().sync();
}
__global__ void from_threads()
{
}
__global__ void sometimes_refused()
{
}
__global__ void always_refused()
{
}
__global__ void after_reset()
{
}

static void launch_by_every_route()
{
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    int value = 1;
    void *arguments[] = {&value};
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3(2, 2);
    config.blockDim = dim3(64);
    config.stream = stream;
    cudaKernel_t handle;
    CHECK(cudaGetKernel(&handle, by_handle));

    for (int i = 0; i < 25; i++) {
        chevrons<float, 1><<<1 + i % 3, 32>>>(1.0f);
        chevrons<double, 2><<<4, 128, 256, stream>>>(1.0);
        unmangled<<<1, 1, 0, cudaStreamPerThread>>>();
        file_local<<<1, 1, 0, cudaStreamLegacy>>>();
        CHECK(cudaGetLastError());
        CHECK(cudaLaunchKernel((void *)by_launch_kernel, 2, 32, arguments, 0, stream));
        CHECK(cudaLaunchKernel((void *)handle, 2, 32, nullptr, 0, nullptr));
        CHECK(cudaLaunchKernelEx(&config, by_launch_ex, i));
        CHECK(cudaLaunchCooperativeKernel((void *)cooperative, 2, 32, nullptr, 0, stream));
    }
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaStreamDestroy(stream));
}

static void launch_from_threads()
{
    std::vector<std::thread> threads;
    for (int t = 0; t < 8; t++)
        threads.emplace_back([] {
            for (int i = 0; i < 500; i++)
                from_threads<<<1, 32>>>();
            CHECK(cudaGetLastError());
            CHECK(cudaStreamSynchronize(nullptr));
        });
    for (auto &thread : threads)
        thread.join();
}

static void launch_wrongly()
{
    sometimes_refused<<<1, 32>>>();
    CHECK(cudaGetLastError());
    sometimes_refused<<<0, 32>>>();
    REFUSED(cudaGetLastError());
    always_refused<<<1, 4096>>>();
    REFUSED(cudaGetLastError());
    REFUSED(cudaLaunchKernel((void *)always_refused, 1, 32, nullptr, 1 << 30, nullptr));
    REFUSED(cudaLaunchCooperativeKernel((void *)cooperative, 1 << 20, 1024, nullptr, 0, nullptr));
}

int main()
{
    launch_by_every_route();
    launch_from_threads();
    launch_wrongly();
    CHECK(cudaDeviceSynchronize());

    // The new context may hand out the old one's handles for other kernels.
    CHECK(cudaDeviceReset());
    after_reset<<<1, 32>>>();
    launch_by_every_route();
}
