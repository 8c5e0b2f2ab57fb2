/* Counts one launch of a kernel or graph. The fast path is inline, with no call, lock or clock. */
#pragma once

#include "record/core/cache.h"
#include "record/core/clock.h"
#include "record/cuda/streams.h"
#include "record/ranges/annotate.h"

enum launch_flag {
    LAUNCH_GRAPH = 1 << 0,
    LAUNCH_AT_RUNTIME = 1 << 1, /* seen by a runtime hook, not a driver hook */
};

struct launch {
    const void *handle;
    CUstream stream;
    struct trace_launch_config config;
    unsigned flags;
};

/* Runs before a launch while SLOW_RANGES is set. Returns true if it opened an NVTX range. */
bool launch_prepare(const void *handle, CUstream stream, unsigned flags);
/* Call this after cuInit, where the driver reads CUDA_LAUNCH_BLOCKING. */
void launch_check_blocking(void);
void launch_count(const struct launch *launch, int result);

ALWAYS_INLINE struct launch_key launch_key_of(const struct launch *launch, trace_ref context)
{
    struct launch_key key = {(uintptr_t)launch->handle, stream_key(launch->stream), launch->config,
                             context};
    /* No successful launch has a grid of 0, so a graph's key never equals a kernel's. */
    if (launch->flags & LAUNCH_GRAPH)
        key.config.shared_bytes = LOAD(shared_state.graph_epoch);
    return key;
}

/* Whether the launch only needs one added to `*count`, or in a runtime hook nothing at all. The
 * counter is prefetched before the real call, so that the CPU loads it while the driver works. */
ALWAYS_INLINE bool launch_is_fast(struct launch launch, uint64_t **count)
{
    if (launch.flags & LAUNCH_AT_RUNTIME)
        return !(slow_path_reasons() & (SLOW_RANGES | SLOW_TIMELINE));
    if (unlikely(slow_path_reasons()))
        return false;
    struct launch_key key = launch_key_of(&launch, LOAD(this_thread.context));
    const struct cache_entry *entry = cache_find(&key);
    if (unlikely(!entry || entry->shared))
        return false;
    *count = entry->count;
    __builtin_prefetch(*count, 1);
    return true;
}

/* Counts the launch. A runtime hook does so only in the rare case that no driver hook saw it. */
ALWAYS_INLINE int launch_end_fast(uint64_t *count, uint32_t calls_before, struct launch launch,
                                  int result)
{
    if (launch.flags & LAUNCH_AT_RUNTIME) {
        if (unlikely(call_is_innermost(FAMILY_LAUNCH, calls_before))) {
            struct launch copy = launch; /* This lets `launch` itself stay in registers. */
            launch_count(&copy, result);
        }
    } else if (likely(call_is_innermost(FAMILY_LAUNCH, calls_before))) {
        if (likely(result == 0))
            counter_add((struct counter){count, false}, 1);
        else
            launch_count(&(struct launch){launch.handle, .flags = launch.flags}, result);
    }
    return result;
}

struct launch_call {
    uint32_t calls_before;
    bool in_range;
};

ALWAYS_INLINE struct launch_call launch_begin(struct launch launch)
{
    bool in_range = slow_path_reasons() & SLOW_RANGES &&
                    launch_prepare(launch.handle, launch.stream, launch.flags);
    if (slow_path_reasons() & SLOW_TIMELINE)
        this_thread.launch_start = ticks_now();
    return (struct launch_call){calls_recorded(FAMILY_LAUNCH), in_range};
}

ALWAYS_INLINE int launch_end(struct launch_call call, struct launch launch, int result)
{
    if (unlikely(call.in_range))
        annotate_close(FAMILY_LAUNCH);
    if (call_is_innermost(FAMILY_LAUNCH, call.calls_before))
        launch_count(&launch, result);
    return result;
}
