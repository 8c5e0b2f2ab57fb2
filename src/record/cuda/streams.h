/* Where launches go: streams, their captures, and the current CUDA context. */
#pragma once

#include "record/core/state.h"

#include <cuda.h>

/* What the null stream means depends on the variant that was called. */
ALWAYS_INLINE CUstream stream_resolved(CUstream stream, bool per_thread)
{
    /* No branch here or below: on a launch's way the predictor has forgotten them all. */
    uintptr_t meant = (uintptr_t)(per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY);
    return (CUstream)((uintptr_t)stream | (-(uintptr_t)!stream & meant));
}

/* Each CUDA context has default streams of its own. */
ALWAYS_INLINE uintptr_t stream_place(CUstream stream)
{
    uintptr_t place = (uintptr_t)stream;
    uintptr_t if_default = -(uintptr_t)(place <= (uintptr_t)CU_STREAM_PER_THREAD);
    return (place + (4 * this_thread.cuda_context & if_default)) ^ if_default;
}

/* May ask the driver: call it without the lock. */
struct trace_stream stream_describe(CUstream stream);
bool stream_is_capturing(CUstream stream);

void record_capture_opening(void);
void record_capture_closed(void);
void record_context_switched(void);
