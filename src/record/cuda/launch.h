/* Counts one launch of a kernel or graph. The usual case is inline: no call, lock or clock. */
#pragma once

#include "record/core/cache.h"
#include "record/cuda/streams.h"
#include "record/timing/ticks.h"

enum launch_flag {
    LAUNCH_GRAPH = 1 << 0,
    LAUNCH_AT_RUNTIME = 1 << 1, /* seen by a runtime hook, not a driver hook */
};

struct launch {
    const void *handle;
    CUstream stream;
    struct trace_shape shape;
    unsigned flags;
};

/* The work before a launch under DETOUR_RANGES. True if it opened a range. */
bool launch_prepare(const void *handle, CUstream stream, unsigned flags);
void launch_close_range(void);
void launch_count(const struct launch *launch, int result);

ALWAYS_INLINE struct launch_key launch_key_of(const struct launch *launch, trace_ref context)
{
    struct launch_key key = {(uintptr_t)launch->handle, stream_place(launch->stream), launch->shape,
                             context};
    /* No accepted kernel has a grid of 0, so graphs cannot be taken for kernels. */
    if (launch->flags & LAUNCH_GRAPH)
        key.shape.shared_bytes = LOAD(shared_state.graph_epoch);
    return key;
}

/* Whether it needs no more than one added to `*count`; at the runtime, not even that. The counter
 * is found before the call, so that the wait for its memory passes inside the driver. */
ALWAYS_INLINE bool launch_is_fast(struct launch launch, uint64_t **count)
{
    if (launch.flags & LAUNCH_AT_RUNTIME)
        return !(LOAD(shared_state.detour) & (DETOUR_RANGES | DETOUR_TIMELINE));
    if (unlikely(LOAD(shared_state.detour)))
        return false;
    struct launch_key key = launch_key_of(&launch, LOAD(this_thread.context));
    const struct cache_entry *entry = cache_find(&key);
    if (unlikely(!entry || entry->shared))
        return false;
    *count = entry->count;
    __builtin_prefetch(*count, 1);
    return true;
}

/* A runtime hook counts only what never reached a driver hook, which is rare. */
ALWAYS_INLINE int launch_end_fast(uint64_t *count, uint32_t ticket, struct launch launch,
                                  int result)
{
    if (launch.flags & LAUNCH_AT_RUNTIME) {
        if (unlikely(call_is_innermost(FAMILY_LAUNCH, ticket))) {
            struct launch copy = launch; /* lets `launch` itself stay in registers */
            launch_count(&copy, result);
        }
    } else if (likely(call_is_innermost(FAMILY_LAUNCH, ticket))) {
        if (likely(result == 0))
            counter_add((struct counter){count, false}, 1);
        else
            launch_count(&(struct launch){launch.handle, .flags = launch.flags}, result);
    }
    return result;
}

struct launch_call {
    uint32_t ticket;
    bool in_range;
};

ALWAYS_INLINE struct launch_call launch_begin(struct launch launch)
{
    bool in_range = LOAD(shared_state.detour) & DETOUR_RANGES &&
                    launch_prepare(launch.handle, launch.stream, launch.flags);
    if (LOAD(shared_state.detour) & DETOUR_TIMELINE)
        this_thread.launch_start = ticks_now();
    return (struct launch_call){call_ticket(FAMILY_LAUNCH), in_range};
}

ALWAYS_INLINE int launch_end(struct launch_call call, struct launch launch, int result)
{
    if (unlikely(call.in_range))
        launch_close_range();
    if (call_is_innermost(FAMILY_LAUNCH, call.ticket))
        launch_count(&launch, result);
    return result;
}
