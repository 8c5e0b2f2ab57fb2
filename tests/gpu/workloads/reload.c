/*
 * Loads, launches and unloads one kernel after another, so that the driver reuses their handles.
 * Prints how often each kernel ran, as JSON, from counts that the kernels keep on the GPU.
 */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) expect((call) == CUDA_SUCCESS, #call)

enum {
    KERNELS = 50
};

static void expect(int held, const char *what)
{
    if (held)
        return;
    fprintf(stderr, "%s failed\n", what);
    exit(1);
}

/* Gives the handle that the kernel had. */
static CUfunction run_and_unload(int number, CUdeviceptr counts)
{
    char name[32], ptx[512];
    snprintf(name, sizeof name, "reloaded_%d", number);
    snprintf(ptx, sizeof ptx,
             ".version 7.0\n.target sm_75\n.address_size 64\n"
             ".visible .entry %s(.param .u64 counts) {\n.reg .u64 at;\n"
             "ld.param.u64 at, [counts];\nred.add.u32 [at + %d], 1;\nret;\n}\n",
             name, 4 * number);
    CUmodule module;
    CUfunction function;
    void *arguments[] = {&counts};
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&function, module, name));
    for (int i = 0; i <= number; i++)
        CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL));
    CHECK(cuCtxSynchronize());
    CHECK(cuModuleUnload(module));
    return function;
}

int main(void)
{
    CUcontext context;
    CUdeviceptr counts;
    CUfunction handles[KERNELS];
    unsigned ran[KERNELS];
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuMemAlloc(&counts, sizeof ran));
    CHECK(cuMemsetD32(counts, 0, KERNELS));

    int reused = 0;
    for (int i = 0; i < KERNELS; i++) {
        handles[i] = run_and_unload(i, counts);
        for (int earlier = 0; earlier < i; earlier++)
            reused |= handles[earlier] == handles[i];
    }
    expect(reused, "getting the driver to reuse a handle");

    CHECK(cuMemcpyDtoH(ran, counts, sizeof ran));
    for (int i = 0; i < KERNELS; i++)
        printf("%s\"reloaded_%d\": %u", i ? ", " : "{", i, ran[i]);
    puts("}");
    return 0;
}
