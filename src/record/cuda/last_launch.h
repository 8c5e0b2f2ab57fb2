/* Keeps the time and the stream of each cell's last launch, in the cache line of its counter. */
#pragma once

#include "record/core/counters.h"

ALWAYS_INLINE struct trace_last_launch *last_launch_of(uint64_t *count)
{
    return (struct trace_last_launch *)((struct trace_cell *)count + 1);
}

/* `ticks` is from after the real call. */
ALWAYS_INLINE void last_launch_set_time(struct counter counter, uint64_t ticks)
{
    if (counter.is_not_cell)
        return;
    if (counter.shared)
        STORE_MAX(last_launch_of(counter.count)->ticks, ticks);
    else
        STORE(last_launch_of(counter.count)->ticks, ticks);
}

/* For a launch that missed the cache. A cell may count the launches of several streams, and no sync
 * of one of them finishes all. Needs the lock. */
static inline void last_launch_set(struct counter counter, const struct trace_last_launch *launch)
{
    if (!counter.count || counter.is_not_cell)
        return;
    struct trace_last_launch *last = last_launch_of(counter.count);
    bool is_first = !LOAD(last->ticks);
    last->first_stack = is_first ? launch->first_stack : last->first_stack;
    last->stream = is_first || last->stream == launch->stream ? launch->stream : 0;
    last->cuda_context =
        is_first || last->cuda_context == launch->cuda_context ? launch->cuda_context : 0;
    last_launch_set_time(counter, launch->ticks);
}
