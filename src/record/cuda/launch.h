/* Counts one launch of a kernel or graph. The fast path is inline, with no call or lock. */
#pragma once

#include "record/core/cache.h"
#include "record/core/next_launch.h"
#include "record/core/timer.h"
#include "record/cuda/last_launch.h"
#include "record/cuda/streams.h"
#include "record/cuda/thread_calls.h"
#include "record/ranges/annotate.h"
#include "record/timing/gpu_queue.h"
#include "record/timing/sampling.h"

enum launch_flag {
    LAUNCH_GRAPH = 1 << 0,
    LAUNCH_AT_RUNTIME = 1 << 1, /* seen by a runtime hook, not a driver hook */
    LAUNCH_MULTI_DEVICE = 1 << 2,
    LAUNCH_HAS_CONTEXT = 1 << 3,
};

struct launch {
    const void *handle;
    CUstream stream;
    struct trace_launch_config config;
    unsigned flags;
    trace_ref context; /* with LAUNCH_HAS_CONTEXT, so that its stack is taken only once */
    trace_ref stack;   /* its Python stack, if it may be the first of its cell */
};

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

struct fast_launch {
    uint64_t *count;
    struct sampled_cell *sampled;
    uint32_t position; /* of its cache entry */
};

/* Whether the launch only needs one added to its counter, or in a runtime hook nothing at all. */
ALWAYS_INLINE bool launch_is_fast(struct launch launch, struct fast_launch *fast)
{
    if (launch.flags & LAUNCH_AT_RUNTIME)
        return !(slow_path_reasons() & (SLOW_RANGES | SLOW_TIMELINE));
    if (unlikely(slow_path_reasons()))
        return false;
    uint64_t ticks = ticks_now();
    if (timer_is_due(ticks))
        return false;
    struct launch_key key = launch_key_of(&launch, LOAD(this_thread.context));
    const struct cache_entry *entry = cache_find(&key);
    if (unlikely(!entry || entry->shared))
        return false;
    *fast = (struct fast_launch){entry->count, sampled_cell_of(entry),
                                 entry - this_thread.cache.entries};
    __builtin_prefetch(guess_after(fast->position), 1);
    if (unlikely(fast->sampled)) {
        __builtin_prefetch(&gpu_queues[fast->sampled->device], 1);
        if (LOAD(fast->sampled->is_due))
            return false;
    }
    STORE(last_launch_of(fast->count)->entered_ticks, ticks);
    return true;
}

/* Counts the launch. A runtime hook does so only in the rare case that no driver hook saw it. */
ALWAYS_INLINE int launch_end_fast(struct fast_launch fast, uint32_t calls_before,
                                  struct launch launch, int result)
{
    if (launch.flags & LAUNCH_AT_RUNTIME) {
        if (unlikely(call_is_innermost(FAMILY_LAUNCH, calls_before))) {
            struct launch copy = launch; /* This lets `launch` itself stay in registers. */
            launch_count(&copy, result);
        }
        return result;
    }
    struct trace_last_launch *last = last_launch_of(fast.count);
    if (likely(call_is_innermost(FAMILY_LAUNCH, calls_before))) {
        if (unlikely(result != 0)) {
            launch_count(&(struct launch){launch.handle, .flags = launch.flags}, result);
        } else {
            /* A sync that another thread began meanwhile may not have waited for this launch. */
            uint64_t sync_ticks = LOAD(shared_state.sync_ticks);
            STORE(last->ticks, last->entered_ticks > sync_ticks ? last->entered_ticks : sync_ticks);
            counter_add((struct counter){.count = fast.count}, 1);
            if (unlikely(fast.sampled))
                sampling_count_own(fast.sampled, last->entered_ticks);
            prefetch_next_launch(fast.position, fast.count,
                                 fast.sampled ? &fast.sampled->record.launches : NULL);
        }
    }
    STORE_RELEASE(last->entered_ticks, 0);
    return result;
}

struct launch_call {
    uint32_t calls_before;
    bool in_range;
    struct timing *timing; /* if it is a sample */
    struct trace_thread_call *inside;
};

/* The slow path calls these before and after the real call. */
struct launch_call launch_begin(struct launch *launch, const char *name);
int launch_end(struct launch_call call, const struct launch *launch, int result);
