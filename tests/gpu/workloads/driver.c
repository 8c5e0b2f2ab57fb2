/*
 * Every way to reach a launch through the driver API, each with a kernel named after it.
 * Nothing is unloaded, since CUPTI and nsys can give a reused handle its old name: see reload.c.
 */
#include <cuda.h>
#include <cudaTypedefs.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) expect((call) == CUDA_SUCCESS, #call)

enum {
    TIMES = 20
};

static CUstream stream;

static void expect(int held, const char *what)
{
    if (held)
        return;
    fprintf(stderr, "%s failed\n", what);
    exit(1);
}

static const char *ptx_of(const char *name)
{
    static char ptx[256];
    snprintf(ptx, sizeof ptx,
             ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry %s() { ret; }\n",
             name);
    return ptx;
}

static CUfunction load(const char *name)
{
    CUmodule module;
    CUfunction function;
    CHECK(cuModuleLoadData(&module, ptx_of(name)));
    CHECK(cuModuleGetFunction(&function, module, name));
    return function;
}

static void launch_through(PFN_cuLaunchKernel_v4000 launch, const char *name)
{
    CUfunction function = load(name);
    for (int i = 0; i < TIMES; i++)
        CHECK(launch(function, 1 + i % 2, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
    expect(launch(function, 0, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL) != CUDA_SUCCESS, "a refusal");
}

static PFN_cuLaunchKernel_v4000 by_proc_address(cuuint64_t flags)
{
    void *launch;
    CHECK(cuGetProcAddress("cuLaunchKernel", &launch, 12000, flags, NULL));
    return (PFN_cuLaunchKernel_v4000)launch;
}

static PFN_cuLaunchKernel_v4000 by_dlsym(const char *name)
{
    void *launch = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    expect(launch != NULL, name);
    return (PFN_cuLaunchKernel_v4000)launch;
}

static void launch_other_forms(void)
{
    CUfunction extended = load("extended"), cooperative = load("cooperative");
    CUlaunchConfig config = {2, 1, 1, 64, 1, 1, 0, stream, NULL, 0};
    for (int i = 0; i < TIMES; i++) {
        CHECK(cuLaunchKernelEx(&config, extended, NULL, NULL));
        CHECK(cuLaunchCooperativeKernel(cooperative, 2, 1, 1, 32, 1, 1, 0, stream, NULL));
    }
}

static void launch_from_library(void)
{
    CUlibrary library;
    CUkernel kernel;
    CUfunction function;
    CHECK(cuLibraryLoadData(&library, ptx_of("in_library"), NULL, NULL, 0, NULL, NULL, 0));
    CHECK(cuLibraryGetKernel(&kernel, library, "in_library"));
    CHECK(cuKernelGetFunction(&function, kernel));
    CHECK(cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 32, 1, 1, 0, stream, NULL, NULL));
    CHECK(cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, stream, NULL, NULL));

    CUgraph graph;
    CUgraphNode node;
    CUgraphExec exec;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, stream, NULL, NULL));
    CHECK(cuStreamEndCapture(stream, &graph));
    CUDA_KERNEL_NODE_PARAMS by_kernel = {NULL, 1, 1, 1, 32, 1, 1, .kern = kernel};
    CHECK(cuGraphAddKernelNode(&node, graph, NULL, 0, &by_kernel));
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    for (int i = 0; i < TIMES; i++)
        CHECK(cuGraphLaunch(exec, stream));
}

int main(void)
{
    CUcontext context;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));

    launch_through(cuLaunchKernel, "linked");
    launch_through(by_dlsym("cuLaunchKernel"), "by_dlsym");
    launch_through(by_dlsym("cuLaunchKernel_ptsz"), "by_dlsym_per_thread");
    launch_through(by_proc_address(CU_GET_PROC_ADDRESS_LEGACY_STREAM), "by_proc_address");
    launch_through(by_proc_address(CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM),
                   "by_proc_address_per_thread");
    launch_other_forms();
    launch_from_library();
    CHECK(cuCtxSynchronize());
    return 0;
}
