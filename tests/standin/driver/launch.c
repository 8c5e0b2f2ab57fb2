/* Implements the launch functions. They are the benchmarks' baseline, so with no tally they take
 * no lock and write nothing shared. */
#include "driver.h"

enum {
    MAX_THREADS = 1024,
    FAULTING_GRID_Z = 7007,
    MAX_BLOCK_Z = 64,
    MAX_GRID_YZ = 65535,
    MAX_SHARED_BYTES = 48 << 10
};

CUresult launch_check(const CUDA_KERNEL_NODE_PARAMS_v2 *p)
{
    REQUIRE(handle_is(p->func, FUNCTION) || handle_is(p->func, KERNEL), CUDA_ERROR_INVALID_HANDLE);
    uint64_t threads = (uint64_t)p->blockDimX * p->blockDimY * p->blockDimZ;
    REQUIRE(p->gridDimX && p->gridDimY && p->gridDimZ && threads, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(p->gridDimX <= INT32_MAX && p->gridDimY <= MAX_GRID_YZ && p->gridDimZ <= MAX_GRID_YZ,
            CUDA_ERROR_INVALID_VALUE);
    REQUIRE(threads <= MAX_THREADS && p->blockDimZ <= MAX_BLOCK_Z, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(p->sharedMemBytes <= MAX_SHARED_BYTES, CUDA_ERROR_INVALID_VALUE);
    return CUDA_SUCCESS;
}

static inline CUresult launch(CUfunction function, unsigned gx, unsigned gy, unsigned gz,
                              unsigned bx, unsigned by, unsigned bz, unsigned shared,
                              CUstream stream, void **arguments, void **extra)
{
    CUcontext context;
    TRY(stream_resolve(&stream, &context));
    CUDA_KERNEL_NODE_PARAMS_v2 params = {function, gx,     gy,        gz,    bx,   by,
                                         bz,       shared, arguments, extra, NULL, context};
    REQUIRE(!context->has_faulted, CUDA_ERROR_ILLEGAL_ADDRESS);
    TRY(launch_check(&params));
    REQUIRE(!function->module || function->module->context == context, CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(!arguments || !extra, CUDA_ERROR_INVALID_VALUE);
    if (__atomic_load_n(&open_captures, __ATOMIC_RELAXED)) {
        if (stream->capture)
            return capture_kernel(stream, &params);
        TRY(capture_check_implicit(stream));
    }
    if (function->library)
        kernel_load(function, context->device);
    tally_add(function->executions);
    if (has_queue)
        queue_kernel(&params, stream);
    if (observer)
        observe_kernel(&params, stream, context);
    launch_may_fault(gz, stream, context);
    /* A kernel with this grid faults. Only a blocking launch returns its own kernel's error. */
    if (gz == FAULTING_GRID_Z) {
        context->has_faulted = true;
        const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
        REQUIRE(!blocking || strtol(blocking, NULL, 10) != 1, CUDA_ERROR_ILLEGAL_ADDRESS);
    }
    return CUDA_SUCCESS;
}

API cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                   unsigned by, unsigned bz, unsigned shared, CUstream stream, void **arguments,
                   void **extra)
{
    return OBSERVED(launch(function, gx, gy, gz, bx, by, bz, shared, stream, arguments, extra));
}

API cuLaunchKernel_ptsz(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                        unsigned by, unsigned bz, unsigned shared, CUstream stream,
                        void **arguments, void **extra)
{
    return OBSERVED(cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, per_thread(stream),
                                   arguments, extra));
}

API cuLaunchKernelEx(const CUlaunchConfig *c, CUfunction function, void **arguments, void **extra)
{
    REQUIRE(c, CUDA_ERROR_INVALID_VALUE);
    return OBSERVED(cuLaunchKernel(function, c->gridDimX, c->gridDimY, c->gridDimZ, c->blockDimX,
                                   c->blockDimY, c->blockDimZ, c->sharedMemBytes, c->hStream,
                                   arguments, extra));
}

API cuLaunchKernelEx_ptsz(const CUlaunchConfig *config, CUfunction function, void **arguments,
                          void **extra)
{
    REQUIRE(config, CUDA_ERROR_INVALID_VALUE);
    CUlaunchConfig copy = *config;
    copy.hStream = per_thread(copy.hStream);
    return OBSERVED(cuLaunchKernelEx(&copy, function, arguments, extra));
}

API cuLaunchCooperativeKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz,
                              unsigned bx, unsigned by, unsigned bz, unsigned shared,
                              CUstream stream, void **arguments)
{
    return OBSERVED(
        cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, stream, arguments, NULL));
}

API cuLaunchCooperativeKernel_ptsz(CUfunction function, unsigned gx, unsigned gy, unsigned gz,
                                   unsigned bx, unsigned by, unsigned bz, unsigned shared,
                                   CUstream stream, void **arguments)
{
    return OBSERVED(
        cuLaunchKernel_ptsz(function, gx, gy, gz, bx, by, bz, shared, stream, arguments, NULL));
}

static CUresult launch_each(const CUDA_LAUNCH_PARAMS *launches, unsigned count)
{
    REQUIRE(launches && count && count <= DEVICE_COUNT, CUDA_ERROR_INVALID_VALUE);
    for (const CUDA_LAUNCH_PARAMS *p = launches; p < launches + count; p++)
        TRY(cuLaunchKernel(p->function, p->gridDimX, p->gridDimY, p->gridDimZ, p->blockDimX,
                           p->blockDimY, p->blockDimZ, p->sharedMemBytes, p->hStream,
                           p->kernelParams, NULL));
    return CUDA_SUCCESS;
}

API cuLaunchCooperativeKernelMultiDevice(CUDA_LAUNCH_PARAMS *launches, unsigned count,
                                         unsigned flags)
{
    (void)flags;
    return OBSERVED(launch_each(launches, count));
}

#if DRIVER_VERSION > 13050
/* An invented successor, whose arguments no hook for today's cuLaunchKernel could read. */
API cuLaunchKernel_v2(const CUlaunchConfig *config, CUfunction function)
{
    return cuLaunchKernelEx(config, function, NULL, NULL);
}

API cuLaunchInvented(const CUlaunchConfig *config, CUfunction function)
{
    return cuLaunchKernelEx(config, function, NULL, NULL);
}
#endif

/* The launches from before CUDA 4, which keep the block's shape in the function. */

API cuFuncSetBlockShape(CUfunction function, int x, int y, int z)
{
    ENTER();
    REQUIRE(handle_is(function, FUNCTION), CUDA_ERROR_INVALID_HANDLE);
    function->block[0] = x;
    function->block[1] = y;
    function->block[2] = z;
    return CUDA_SUCCESS;
}

API cuFuncSetSharedSize(CUfunction function, unsigned bytes)
{
    ENTER();
    REQUIRE(handle_is(function, FUNCTION), CUDA_ERROR_INVALID_HANDLE);
    function->shared_bytes = bytes;
    return CUDA_SUCCESS;
}

API cuLaunchGridAsync(CUfunction function, int width, int height, CUstream stream)
{
    REQUIRE(handle_is(function, FUNCTION), CUDA_ERROR_INVALID_HANDLE);
    return OBSERVED(cuLaunchKernel(function, width, height, 1, function->block[0],
                                   function->block[1], function->block[2], function->shared_bytes,
                                   stream, NULL, NULL));
}

API cuLaunchGrid(CUfunction function, int width, int height)
{
    return OBSERVED(cuLaunchGridAsync(function, width, height, NULL));
}

API cuLaunch(CUfunction function)
{
    return OBSERVED(cuLaunchGrid(function, 1, 1));
}
