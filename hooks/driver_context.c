/* The start of CUDA, changes of the current context, and the ends that free handles for reuse. */
#include "discover.h"
#include "hook.h"
#include "record/core/process.h"
#include "record/cuda/streams.h"

#define initialise_PARAMS unsigned flags
#define initialise_ARGS flags
HANDLER(initialise)
{
    int result = FORWARD(initialise);
    if (result == CUDA_SUCCESS && process_record())
        start_gpu_time();
    return result;
}

static int switched(int result)
{
    if (result == CUDA_SUCCESS)
        record_context_switched();
    return result;
}

#define create_context_PARAMS CUcontext *context, unsigned flags, CUdevice device
#define create_context_ARGS context, flags, device
HANDLER(create_context)
{
    return switched(FORWARD(create_context));
}

#define create_context_v3_PARAMS \
    CUcontext *context, void *affinities, int count, unsigned flags, CUdevice device
#define create_context_v3_ARGS context, affinities, count, flags, device
HANDLER(create_context_v3)
{
    return switched(FORWARD(create_context_v3));
}

#define create_context_v4_PARAMS CUcontext *context, void *params, unsigned flags, CUdevice device
#define create_context_v4_ARGS context, params, flags, device
HANDLER(create_context_v4)
{
    return switched(FORWARD(create_context_v4));
}

/* Some frameworks do this before each launch, so it asks the driver nothing. */
#define set_context_PARAMS CUcontext context
#define set_context_ARGS context
HANDLER(set_context)
{
    int result = FORWARD(set_context);
    if (result == CUDA_SUCCESS && context)
        this_thread.cuda_context = (uintptr_t)context;
    return context ? result : switched(result);
}

#define pop_context_PARAMS CUcontext *context
#define pop_context_ARGS context
HANDLER(pop_context)
{
    return switched(FORWARD(pop_context));
}

/* Each end moves the epoch first: after the call, another thread may be given the handles. */
#define destroy_context_PARAMS void *context
#define destroy_context_ARGS context
HANDLER(destroy_context)
{
    epoch_advance();
    return switched(FORWARD(destroy_context));
}

#define end_primary_PARAMS CUdevice device
#define end_primary_ARGS device
HANDLER(end_primary)
{
    epoch_advance();
    return FORWARD(end_primary);
}

#define destroy_stream_PARAMS CUstream stream
#define destroy_stream_ARGS stream
HANDLER(destroy_stream)
{
    epoch_advance();
    return FORWARD(destroy_stream);
}

DRIVER_CONTEXT_HOOKS(DRIVER_HOOK)
