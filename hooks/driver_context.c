/* Hooks cuInit, changes of the current context, and the destruction of contexts and streams. */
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

#define create_context_PARAMS CUcontext *context, unsigned flags, CUdevice device
#define create_context_ARGS context, flags, device
AFTER_SUCCESS(create_context, record_context_switched())

#define create_context_v3_PARAMS \
    CUcontext *context, void *affinities, int count, unsigned flags, CUdevice device
#define create_context_v3_ARGS context, affinities, count, flags, device
AFTER_SUCCESS(create_context_v3, record_context_switched())

#define create_context_v4_PARAMS CUcontext *context, void *params, unsigned flags, CUdevice device
#define create_context_v4_ARGS context, params, flags, device
AFTER_SUCCESS(create_context_v4, record_context_switched())

/* Some frameworks do this before each launch, so it asks the driver nothing. */
#define set_context_PARAMS CUcontext context
#define set_context_ARGS context
HANDLER(set_context)
{
    int result = FORWARD(set_context);
    if (result == CUDA_SUCCESS && context)
        this_thread.cuda_context = (uintptr_t)context;
    else if (result == CUDA_SUCCESS)
        record_context_switched();
    return result;
}

#define pop_context_PARAMS CUcontext *context
#define pop_context_ARGS context
AFTER_SUCCESS(pop_context, record_context_switched())

/* These advance the epoch before the call. After it, another thread may get the same handles. */
#define destroy_context_PARAMS void *context
#define destroy_context_ARGS context
HANDLER(destroy_context)
{
    epoch_advance();
    int result = FORWARD(destroy_context);
    if (result == CUDA_SUCCESS)
        record_context_switched();
    return result;
}

#define release_primary_context_PARAMS CUdevice device
#define release_primary_context_ARGS device
BEFORE_CALL(release_primary_context, epoch_advance())

#define destroy_stream_PARAMS CUstream stream
#define destroy_stream_ARGS stream
BEFORE_CALL(destroy_stream, epoch_advance())

DRIVER_CONTEXT_HOOKS(DRIVER_HOOK)
