/* Which cell counts a launch, and how detail folds to keep the trace small. Needs the lock. */
#pragma once

#include "record/core/state.h"

struct counter {
    uint64_t *count; /* NULL when the trace takes no more */
    bool shared;     /* other threads add to it too */
};

ALWAYS_INLINE void counter_add(struct counter counter, uint64_t count)
{
    if (unlikely(counter.shared))
        __atomic_fetch_add(counter.count, count, __ATOMIC_RELAXED);
    else
        __atomic_store_n(counter.count, LOAD(*counter.count) + count, __ATOMIC_RELAXED);
}

/* The calling thread's counter for `key`, whose count and thread are left 0. */
struct counter counter_for(struct trace_cell key);
/* The same, but NULL rather than a new cell. */
struct counter counter_if_any(struct trace_cell key);
/* The same, but in a crowded trace new contexts fold, so that new kernels still find room. */
struct counter counter_in_context(struct trace_cell key);
/* For a key whose subject is a kernel or 0. Always gives a counter: a coarser one if need be. */
struct counter kernel_counter(struct trace_cell key);

/* 0 once the kernel has its share of shapes. */
trace_ref shape_of(trace_ref kernel, const struct trace_shape *shape);
trace_ref stream_of(struct trace_stream stream);

void counters_end_thread(void);
void counters_forget(void);
