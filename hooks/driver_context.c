/* Hooks cuInit, changes of the current context, and the destruction of contexts and streams. */
#include "discover.h"
#include "hook.h"
#include "record/core/caller_state.h"
#include "record/cuda/allocations.h"
#include "record/cuda/driver.h"
#include "record/cuda/launch.h"
#include "record/cuda/streams.h"
#include "record/cuda/synced.h"
#include "record/timing/cupti.h"
#include "record/timing/flusher.h"

#define initialise_PARAMS unsigned flags
#define initialise_ARGS flags
AFTER_SUCCESS(initialise, (launch_check_blocking(), start_recording()))

#define switch_context_PARAMS ANY_PARAMS
#define switch_context_ARGS ANY_ARGS
AFTER_SUCCESS(switch_context, record_context_switched())

/* Some frameworks do this before each launch, so it asks the driver nothing. */
#define set_context_PARAMS CUcontext context
#define set_context_ARGS context
HOT_HANDLER(set_context)
{
    int result = FORWARD(set_context);
    if (result == CUDA_SUCCESS && context)
        this_thread.cuda_context = (uintptr_t)context;
    else if (result == CUDA_SUCCESS)
        record_context_switched();
    return result;
}

/* This comes before the call. After it, another thread may get the same handles. */
static void end_context(void)
{
    flusher_pause();
    cupti_flush();
    epoch_advance();
}

/* Its memory is free, and its kernels can neither run nor fault any more. */
static void forget_context(CUcontext context)
{
    record_context_freed(context);
    if (context)
        record_context_synced(context, ticks_now());
}

/* Only the last release ends a primary context. */
static bool is_active(CUdevice device)
{
    KEEP_CALLER_STATE();
    unsigned flags;
    int active;
    return !ASK(primary_state, device, &flags, &active) || active;
}

#define PRIMARY_HANDLER(handler, has_ended)        \
    HANDLER(handler)                               \
    {                                              \
        end_context();                             \
        int result = FORWARD_WAITING(handler);     \
        flusher_resume();                          \
        if (result == CUDA_SUCCESS && (has_ended)) \
            forget_context(primary_of(device));    \
        return result;                             \
    }

#define release_primary_PARAMS CUdevice device
#define release_primary_ARGS device
PRIMARY_HANDLER(release_primary, !is_active(device))

#define reset_primary_PARAMS CUdevice device
#define reset_primary_ARGS device
PRIMARY_HANDLER(reset_primary, true)

#define destroy_context_PARAMS void *context
#define destroy_context_ARGS context
HANDLER(destroy_context)
{
    end_context();
    int result = FORWARD_WAITING(destroy_context);
    flusher_resume();
    if (result == CUDA_SUCCESS) {
        record_context_switched();
        forget_context(context);
    }
    return result;
}

#define destroy_stream_PARAMS CUstream stream
#define destroy_stream_ARGS stream
BEFORE_CALL(destroy_stream, record_stream_ending(stream))

DRIVER_CONTEXT_HOOKS(DRIVER_HOOK)
