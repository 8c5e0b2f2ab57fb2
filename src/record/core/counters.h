/* Chooses the cell of the trace that counts a call, and drops detail to keep the trace small.
 * All but counter_add need the lock. */
#pragma once

#include "record/core/state.h"

struct counter {
    uint64_t *count; /* NULL when the trace is full */
    bool shared;     /* other threads add to it too */
    bool is_not_cell;
    uint32_t sampled; /* as in struct cache_entry */
    bool is_on_trial; /* see enum denial */
};

ALWAYS_INLINE void counter_add(struct counter counter, uint64_t count)
{
    if (unlikely(counter.shared))
        __atomic_fetch_add(counter.count, count, __ATOMIC_RELAXED);
    else
        __atomic_store_n(counter.count, LOAD(*counter.count) + count, __ATOMIC_RELAXED);
}

/* Gives the calling thread's counter for `key`. Leave `key.count` and `key.thread` 0. */
struct counter counter_for(struct trace_cell key);
/* As counter_for, but in a half-full trace new contexts share a cell, to keep room for kernels. */
struct counter counter_in_context(struct trace_cell key);
/* For a key whose subject is a kernel or 0. It always gives a counter, if only a general one. */
struct counter kernel_counter(struct trace_cell key);

/* Gives 0 for a new launch configuration that is not frequent, once there are too many. */
trace_ref launch_config_of(trace_ref kernel, const struct trace_launch_config *config);
trace_ref stream_of(struct trace_stream stream);

void counters_after_fork(void);
