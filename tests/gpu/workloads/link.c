/* NVRTC's PTX through the driver's linker, and straight into the driver's compiler. */
#include <cuda.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call) expect((call) == 0, #call)

static void expect(int held, const char *what)
{
    if (held)
        return;
    fprintf(stderr, "%s failed\n", what);
    exit(1);
}

static char *ptx_of(const char *name, const char *source)
{
    static const char *const options[] = {"-rdc=true"};
    nvrtcProgram program;
    size_t size;
    CHECK(nvrtcCreateProgram(&program, source, name, 0, NULL, NULL));
    CHECK(nvrtcCompileProgram(program, 1, options));
    CHECK(nvrtcGetPTXSize(program, &size));
    char *ptx = malloc(size);
    CHECK(nvrtcGetPTX(program, ptx));
    CHECK(nvrtcDestroyProgram(&program));
    return ptx;
}

static CUresult add(CUlinkState link, char *ptx, const char *name)
{
    return cuLinkAddData(link, CU_JIT_INPUT_PTX, ptx, strlen(ptx) + 1, name, 0, NULL, NULL);
}

static void run(const void *image, const char *name, int times)
{
    CUmodule module;
    CUfunction function;
    CHECK(cuModuleLoadData(&module, image));
    CHECK(cuModuleGetFunction(&function, module, name));
    for (int i = 0; i < times; i++)
        CHECK(cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
}

int main(void)
{
    CUcontext context;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));

    char *caller = ptx_of("caller.cu", "__device__ void helper();"
                                       "extern \"C\" __global__ void linked() { helper(); }");
    char *helper = ptx_of("helper.cu", "__device__ void helper() {}");
    CUlinkState link;
    void *cubin;
    size_t size;
    CHECK(cuLinkCreate(0, NULL, NULL, &link));
    CHECK(add(link, caller, "caller"));
    CHECK(add(link, helper, "helper"));
    CHECK(cuLinkComplete(link, &cubin, &size));
    void *copy = memcpy(malloc(size), cubin, size);
    CHECK(cuLinkDestroy(link));
    run(copy, "linked", 3);

    char log[1024] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log};
    CHECK(cuLinkCreate(2, options, values, &link));
    CHECK(add(link, caller, "caller"));
    expect(cuLinkComplete(link, &cubin, &size) != CUDA_SUCCESS, "a link that lacks its helper");
    CHECK(cuLinkDestroy(link));
    fputs(log, stdout);

    char *direct = ptx_of("direct.cu", "extern \"C\" __global__ void direct() {}");
    run(direct, "direct", 2);
    CHECK(cuCtxSynchronize());
    free(direct);
    free(copy);
    free(helper);
    free(caller);
    return 0;
}
