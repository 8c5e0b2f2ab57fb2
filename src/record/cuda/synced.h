/* Records how far each stream and CUDA context is known to have got. Together with the last launch
 * of each cell, that says which kernels may still be running, or may have faulted. */
#pragma once

#include "record/core/state.h"

#include <cuda.h>

/* Call this just before a call that waits for earlier launches, or marks their end. A launch that
 * another thread has not finished by then gets no earlier time than this. */
ALWAYS_INLINE void sync_begin(uint64_t ticks)
{
    STORE_MAX(shared_state.sync_ticks, ticks);
}

/* Call the rest without the lock, after the real call has succeeded. `began` is from sync_begin,
 * and each stream is from stream_resolved. */

void record_stream_synced(CUstream stream, uint64_t began);
/* NULL is the current context. */
void record_context_synced(CUcontext context, uint64_t began);
void record_event_synced(CUevent event, uint64_t began);

/* For a blocking launch that returned at `end`. */
void record_launch_finished(CUstream stream, uint64_t end);

void record_event(CUevent event, CUstream stream, uint64_t began);
void record_event_wait(CUevent event, CUstream stream, uint64_t began);
/* Call this one before the real call. */
void record_event_ending(CUevent event);

/* Sets `stream` and `cuda_context` for the launches into a stream. */
void synced_describe(struct trace_last_launch *launch, CUstream stream, struct trace_stream about);

void synced_after_fork(void);
