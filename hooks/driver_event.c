/* Hooks events and queries, which tell how far a stream has got. */
#include "hook.h"
#include "record/core/clock.h"
#include "record/cuda/streams.h"
#include "record/cuda/synced.h"
#include "wrappers.h"

#define RESOLVED(stream) stream_resolved(stream, call.per_thread)

/* `after` may use `began`. */
#define EVENT_HANDLER(handler, before, after)                   \
    HANDLER(handler)                                            \
    {                                                           \
        call.real = wrappers_around(call.name, call.real);      \
        uint64_t began = ticks_now();                           \
        (before);                                               \
        int result = FORWARD(handler);                          \
        if (result == CUDA_SUCCESS && !this_thread.is_own_call) \
            (after);                                            \
        return result;                                          \
    }

/* The flags are only in one of the two functions, and pass through in their register. */
#define mark_stream_PARAMS CUevent event, CUstream stream, uintptr_t flags
#define mark_stream_ARGS event, stream, flags
EVENT_HANDLER(mark_stream, sync_begin(began), record_event(event, RESOLVED(stream), began))

#define wait_for_event_PARAMS CUstream stream, CUevent event, unsigned flags
#define wait_for_event_ARGS stream, event, flags
EVENT_HANDLER(wait_for_event, (void)0, record_event_wait(event, RESOLVED(stream), began))

#define query_event_PARAMS CUevent event
#define query_event_ARGS event
EVENT_HANDLER(query_event, (void)0, record_event_synced(event, began))

#define query_stream_PARAMS CUstream stream
#define query_stream_ARGS stream
EVENT_HANDLER(query_stream, sync_begin(began), record_stream_synced(RESOLVED(stream), began))

#define destroy_event_PARAMS CUevent event
#define destroy_event_ARGS event
WRAPPED_HANDLER(destroy_event, record_event_ending(event), (void)0)

DRIVER_EVENT_HOOKS(DRIVER_HOOK)
