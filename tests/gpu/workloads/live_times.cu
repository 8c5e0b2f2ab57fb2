// Work of a known length for --gpu-time. The argument chooses it. Some kinds print "ready" and then
// wait for standard input to end, with no CUDA call.
#include "check.cuh"

#include <chrono>
#include <string>
#include <thread>
#include <vector>

__device__ unsigned long long now()
{
    unsigned long long ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

extern "C" __global__ void spin(unsigned us)
{
    for (unsigned long long start = now(); now() - start < 1000ULL * us;)
        continue;
}

extern "C" __global__ void fault(int *nowhere)
{
    *nowhere = 1;
}

static void launch(int times, unsigned us, cudaStream_t stream = 0)
{
    for (int i = 0; i < times; i++)
        spin<<<1, 1, 0, stream>>>(us);
    CHECK(cudaGetLastError());
}

static void sleep_ms(int ms)
{
    std::this_thread::sleep_for(std::chrono::milliseconds(ms));
}

static cudaStream_t new_stream()
{
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static void wait_for_the_test()
{
    std::puts("ready");
    std::fflush(stdout);
    std::getchar();
}

static void memcpys()
{
    const size_t size = 32 << 20;
    std::vector<char> pageable(size, 1);
    void *pinned, *device;
    CHECK(cudaMallocHost(&pinned, size));
    CHECK(cudaMalloc(&device, size));
    for (int i = 0; i < 4; i++) {
        CHECK(cudaMemcpy(device, pageable.data(), size, cudaMemcpyHostToDevice));
        CHECK(cudaMemcpy(device, pinned, size, cudaMemcpyHostToDevice));
        CHECK(cudaMemcpy(pageable.data(), device, size, cudaMemcpyDeviceToHost));
        CHECK(cudaMemcpy(pinned, device, size, cudaMemcpyDeviceToHost));
    }
    launch(1, 10);
}

// Two threads overlap their kernels for 20 ms, and then the GPU is idle for as long.
static void half_busy()
{
    cudaStream_t one = new_stream(), other = new_stream();
    for (int step = 0; step < 25; step++) {
        std::thread second([=] { launch(2, 8000, other); });
        launch(4, 5000, one);
        second.join();
        CHECK(cudaDeviceSynchronize());
        sleep_ms(20);
    }
}

// Flushes fall due while kernels finish and global-mode captures begin and end.
static void captures()
{
    cudaStream_t stream = new_stream(), other = new_stream();
    for (int i = 0; i < 30; i++) {
        cudaGraph_t graph;
        cudaGraphExec_t exec;
        launch(10, 3000, other);
        CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        launch(300, 1, stream);
        sleep_ms(i ? 20 : 400);
        CHECK(cudaStreamEndCapture(stream, &graph));
        CHECK(cudaGraphInstantiate(&exec, graph));
        CHECK(cudaGraphLaunch(exec, stream));
        CHECK(cudaDeviceSynchronize());
    }
}

int main(int, char **arguments)
{
    std::string kind = arguments[1];
    if (kind == "idle" || kind == "fault") {
        launch(5000, 5);
        CHECK(cudaDeviceSynchronize());
    }
    if (kind == "busy")
        launch(400, 10000);
    if (kind == "idle" || kind == "busy")
        wait_for_the_test();
    if (kind == "fault") {
        sleep_ms(1000);
        fault<<<1, 1>>>(nullptr);
        REFUSED(cudaDeviceSynchronize());
        sleep_ms(600); // The dead context is flushed too.
        return 0;
    }
    if (kind == "memcpys")
        memcpys();
    if (kind == "half-busy")
        half_busy();
    if (kind == "captures")
        captures();
    CHECK(cudaDeviceSynchronize());
}
