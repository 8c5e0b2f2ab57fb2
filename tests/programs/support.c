/* Gives the test programs short ways to set up a device, load kernels and launch them. */
#include "support.h"

CUcontext use_device(int device)
{
    CUcontext context;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, device));
    OK(cuCtxSetCurrent(context));
    return context;
}

CUstream new_stream(void)
{
    CUstream stream;
    OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

char *ptx_for(const char *name)
{
    char *ptx;
    ASSERT(asprintf(&ptx, PTX(ENTRY("%s")), name) > 0);
    return ptx;
}

CUfunction function_in(CUmodule module, const char *name)
{
    CUfunction function;
    OK(cuModuleGetFunction(&function, module, name));
    return function;
}

CUfunction load_function(const char *name)
{
    CUmodule module;
    char *ptx = ptx_for(name);
    OK(cuModuleLoadData(&module, ptx));
    free(ptx);
    return function_in(module, name);
}

CUkernel load_kernel(const char *name)
{
    CUlibrary library;
    CUkernel kernel;
    char *ptx = ptx_for(name);
    OK(cuLibraryLoadData(&library, ptx, NULL, NULL, 0, NULL, NULL, 0));
    free(ptx);
    OK(cuLibraryGetKernel(&kernel, library, name));
    return kernel;
}

CUresult try_launch(CUfunction function, CUstream stream)
{
    return cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, stream, NULL, NULL);
}

void launch_on(CUstream stream, CUfunction function, int times)
{
    for (int i = 0; i < times; i++)
        OK(try_launch(function, stream));
}

void launch(CUfunction function, int times)
{
    launch_on(NULL, function, times);
}
