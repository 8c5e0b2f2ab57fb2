/* Chooses the launches that --sample times, and adds their times to the trace. */
#pragma once

#include "record/core/cache.h"
#include "record/timing/event_timer.h"

/* A TRACE_SAMPLES record, with our own working state after it. What each launch needs is in the
 * second cache line. Times are in CPU ticks. */
struct sampled_cell {
    struct trace_record header;
    struct trace_samples record;
    float recent;   /* the mean of the last few samples */
    float progress; /* towards the next sample */
    float spacing;  /* how much progress that takes */
    /* The gaps before its launches since the last sample, and their mean before that. */
    float gaps, usual_gap;
    uint8_t device, stream; /* in gpu_queues */
    bool is_due, has_only_first;
    uint32_t gate_ns, attempts;
    float spread; /* how much neighbouring samples differ, as a share of their time */
    trace_ref first_context;
    uint64_t last_ns, launches_at_attempt;
};

ALWAYS_INLINE struct sampled_cell *sampled_cell_of(const struct cache_entry *entry)
{
    if (likely(!entry->sampled))
        return NULL;
    return (struct sampled_cell *)((char *)LOAD(shared_state.header) +
                                   (size_t)entry->sampled * CACHE_LINE);
}

bool sampling_is_on(void);
/* Both note a launch that has just been counted. The second is for a counter that is not shared,
 * and takes the time at which the launch began, since reading the clock again is slow. */
void sampling_count(struct sampled_cell *cell, bool is_shared);
void sampling_count_own(struct sampled_cell *cell, uint64_t ticks);
/* Returns the state for a launch's counter, or NULL. Needs the lock. */
struct sampled_cell *sampled_cell_for(struct counter counter, CUstream stream, int device);

/* Call this before a launch. `entry` is its cache entry, or NULL. Returns NULL unless it is timed.
 */
struct timing *sample_begin(const void *handle, CUstream stream, const struct cache_entry *entry);
/* Call the first right after the launch, and the second once it is counted. */
void sample_launched(struct timing *timing, CUstream stream);
void sample_end(struct timing *timing);

/* A sync or a memcpy to the host has returned. `stream` may be NULL. */
void sampling_after_wait(enum trace_operation_kind kind, uint64_t bytes, CUstream stream,
                         uint64_t start, uint64_t end);
/* Another profiler starts or stops timing kernels. */
void sampling_yield(bool has_other_profiler);

void sampling_start(void);
void sampling_stop(void);
void sampling_on_timer(uint64_t now_ns);
void sampling_after_fork(void);
