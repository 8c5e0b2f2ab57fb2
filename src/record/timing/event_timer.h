/* Times single launches with a pair of CUDA events. Call all of these without the lock. */
#pragma once

#include "trace/format.h"

#include <cuda.h>
#include <stdbool.h>

/* What the caller wants back with the time. */
struct timed_launch {
    struct sampled_cell *cell;
    uint64_t number;   /* of the launch, among the sampled cell's */
    trace_ref context; /* with the Python stack */
    bool is_first;     /* of its kernel, which the driver may have had to load */
};

/* Call this right before the launch. `gate_ns` is how long the stream should be held up, so that
 * the launch is queued before the GPU reaches the first event; 0 if the stream is busy anyway.
 * Returns NULL if the launch cannot be timed. */
struct timing *event_timer_start(CUstream stream, uint64_t gate_ns);
/* Call this right after it. Returns false if the GPU had passed the first event by now. */
bool event_timer_stop(struct timing *timing, CUstream stream);
/* Ends the caller's use of `timing`. With no cell the time is dropped. */
void event_timer_submit(struct timing *timing, struct timed_launch launch);

typedef void timed_launch_taker(struct timed_launch launch, uint64_t ns);
/* Hands over the finished launches of the calling thread's CUDA context. It never waits. */
void event_timer_collect(timed_launch_taker *take);
bool event_timer_has_pending(void);

void event_timer_after_fork(void);
