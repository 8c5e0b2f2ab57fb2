/* Tracks streams, graph captures on them, and each thread's current CUDA context. */
#pragma once

#include "record/core/state.h"

#include <cuda.h>

/* What the null stream means depends on the variant that was called. */
ALWAYS_INLINE CUstream stream_resolved(CUstream stream, bool per_thread)
{
    /* This and the next function avoid branches, which a framework's launches would mispredict. */
    uintptr_t if_null = (uintptr_t)(per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY);
    return (CUstream)((uintptr_t)stream | (-(uintptr_t)!stream & if_null));
}

/* Gives a number for the stream. Each CUDA context has its own default streams and numbers. */
ALWAYS_INLINE uintptr_t stream_key(CUstream stream)
{
    uintptr_t key = (uintptr_t)stream;
    uintptr_t if_default = -(uintptr_t)(key <= (uintptr_t)CU_STREAM_PER_THREAD);
    return (key + (4 * this_thread.cuda_context & if_default)) ^ if_default;
}

/* These take a stream from stream_resolved(). They may ask the driver, so do not hold the lock. */
struct trace_stream stream_describe(CUstream stream);
bool stream_is_capturing(CUstream stream);
/* This one asks even if no hook has seen a capture begin. */
bool driver_says_capturing(CUstream stream);

/* Returns false if the driver does not tell its UUID. */
bool device_describe(int number, struct trace_device *device);
/* Records that a kernel was launched on this device. */
void stream_define_device(int number);

/* Call it before the stream is destroyed. After that, another thread may get the same handle. */
void record_stream_ending(CUstream stream);
void record_capture_opening(void);
void record_capture_closed(void);
void record_context_switched(void);
