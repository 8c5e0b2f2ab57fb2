/* Contexts, and each thread's stack of them. */
#include "driver.h"

enum {
    STACK_DEPTH = 8
};

THREAD_LOCAL CUcontext current_context;
static THREAD_LOCAL CUcontext covered[STACK_DEPTH];
static THREAD_LOCAL int depth;

static CUcontext primaries[DEVICE_COUNT];
static unsigned long long last_id;

static CUcontext context_new(CUdevice device)
{
    CUcontext context = handle_new(CONTEXT, sizeof *context);
    context->device = device;
    context->id = ++last_id;
    tally_call("cuCtxCreate");
    return context;
}

/* Modules and streams go with their context, and no unload or destroy call is seen. */
static void context_empty(CUcontext context)
{
    if (observer)
        observer->context_ending(context);
    while (context->modules)
        module_free(context->modules);
    while (context->streams.count)
        stream_free(context->streams.items[0]);
    list_clear(&context->streams);
    context->has_faulted = context->will_fault = false;
    context->id = ++last_id;
}

static bool is_device(CUdevice device)
{
    return device >= 0 && device < DEVICE_COUNT;
}

API cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    ENTER();
    REQUIRE(is_device(device), CUDA_ERROR_INVALID_DEVICE);
    if (!primaries[device]) {
        primaries[device] = context_new(device);
        primaries[device]->primary = true;
    }
    tally_call(__func__);
    primaries[device]->retained++;
    *context = primaries[device];
    return CUDA_SUCCESS;
}

API cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
    ENTER();
    REQUIRE(is_device(device), CUDA_ERROR_INVALID_DEVICE);
    REQUIRE(primaries[device] && primaries[device]->retained, CUDA_ERROR_INVALID_CONTEXT);
    if (--primaries[device]->retained == 0)
        context_empty(primaries[device]);
    return CUDA_SUCCESS;
}

API cuDevicePrimaryCtxReset_v2(CUdevice device)
{
    ENTER();
    REQUIRE(is_device(device), CUDA_ERROR_INVALID_DEVICE);
    if (primaries[device])
        context_empty(primaries[device]);
    return CUDA_SUCCESS;
}

API cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    ENTER();
    REQUIRE(is_device(device), CUDA_ERROR_INVALID_DEVICE);
    *flags = 0;
    *active = primaries[device] && primaries[device]->retained;
    return CUDA_SUCCESS;
}

API cuCtxPushCurrent_v2(CUcontext context)
{
    TRY(driver_state);
    REQUIRE(handle_is(context, CONTEXT), CUDA_ERROR_INVALID_CONTEXT);
    REQUIRE(depth < STACK_DEPTH, CUDA_ERROR_OUT_OF_MEMORY);
    covered[depth++] = current_context;
    current_context = context;
    return CUDA_SUCCESS;
}

API cuCtxPopCurrent_v2(CUcontext *context)
{
    TRY(driver_state);
    REQUIRE(current_context, CUDA_ERROR_INVALID_CONTEXT);
    if (context)
        *context = current_context;
    current_context = depth ? covered[--depth] : NULL;
    return CUDA_SUCCESS;
}

API cuCtxSetCurrent(CUcontext context)
{
    TRY(driver_state);
    if (!context)
        return current_context ? cuCtxPopCurrent_v2(NULL) : CUDA_SUCCESS;
    REQUIRE(handle_is(context, CONTEXT), CUDA_ERROR_INVALID_CONTEXT);
    current_context = context;
    return CUDA_SUCCESS;
}

API cuCtxGetCurrent(CUcontext *context)
{
    TRY(driver_state);
    *context = current_context;
    return CUDA_SUCCESS;
}

API cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device)
{
    (void)flags;
    ENTER();
    REQUIRE(is_device(device), CUDA_ERROR_INVALID_DEVICE);
    *context = context_new(device);
    return cuCtxPushCurrent_v2(*context);
}

API cuCtxCreate_v3(CUcontext *context, CUexecAffinityParam *affinities, int count, unsigned flags,
                   CUdevice device)
{
    REQUIRE(affinities || count == 0, CUDA_ERROR_INVALID_VALUE);
    return cuCtxCreate_v2(context, flags, device);
}

#if CUDA_VERSION < 12050
typedef struct CUctxCreateParams_st CUctxCreateParams;
#endif

API cuCtxCreate_v4(CUcontext *context, CUctxCreateParams *params, unsigned flags, CUdevice device)
{
    (void)params;
    return cuCtxCreate_v2(context, flags, device);
}

API cuCtxDestroy_v2(CUcontext context)
{
    ENTER();
    REQUIRE(handle_is(context, CONTEXT) && !context->primary, CUDA_ERROR_INVALID_CONTEXT);
    if (context == current_context)
        cuCtxPopCurrent_v2(NULL);
    context_empty(context);
    handle_free(context);
    return CUDA_SUCCESS;
}

API cuCtxGetDevice(CUdevice *device)
{
    TRY(driver_state);
    TRY(context_check());
    *device = current_context->device;
    return CUDA_SUCCESS;
}

API cuCtxGetId(CUcontext context, unsigned long long *id)
{
    TRY(driver_state);
    context = context ? context : current_context;
    REQUIRE(handle_is(context, CONTEXT), CUDA_ERROR_INVALID_CONTEXT);
    *id = context->id;
    return CUDA_SUCCESS;
}

API cuCtxSynchronize(void)
{
    TRY(driver_state);
    tally_call(__func__);
    TRY(context_check());
    if (has_queue)
        queue_wait_until(queue_end_ns(NULL));
    TRY(device_wait());
    return context_reach(current_context, true);
}

#if DRIVER_VERSION >= 13000
API cuCtxSynchronize_v2(CUcontext context)
{
    if (!context)
        return cuCtxSynchronize();
    TRY(driver_state);
    tally_call("cuCtxSynchronize");
    REQUIRE(handle_is(context, CONTEXT), CUDA_ERROR_INVALID_CONTEXT);
    TRY(device_wait());
    return context_reach(context, true);
}
#endif

/* The first versions, which differ from the second in nothing that the stand-in models. */

API cuCtxCreate(CUcontext *context, unsigned flags, CUdevice device)
{
    return cuCtxCreate_v2(context, flags, device);
}

API cuCtxDestroy(CUcontext context)
{
    return cuCtxDestroy_v2(context);
}

API cuCtxPushCurrent(CUcontext context)
{
    return cuCtxPushCurrent_v2(context);
}

API cuCtxPopCurrent(CUcontext *context)
{
    return cuCtxPopCurrent_v2(context);
}

API cuDevicePrimaryCtxRelease(CUdevice device)
{
    return cuDevicePrimaryCtxRelease_v2(device);
}

API cuDevicePrimaryCtxReset(CUdevice device)
{
    return cuDevicePrimaryCtxReset_v2(device);
}

API cuProfilerStart(void)
{
    TRY(driver_state);
    return context_check();
}

API cuProfilerStop(void)
{
    return cuProfilerStart();
}
