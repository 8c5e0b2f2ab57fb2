/* Counts one launch of a kernel or graph. The usual case is inline: no call, lock or clock. */
#pragma once

#include "record/cache.h"
#include "record/streams.h"
#include "record/ticks.h"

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

/* The work before a launch while `shared_state.before` does not say. True if it opened a range. */
bool launch_prepare(const void *handle, CUstream stream, unsigned flags);
void launch_close_range(void);
void launch_count_slowly(const struct launch *launch, int result);

ALWAYS_INLINE struct launch_key launch_key_of(const struct launch *launch, trace_ref context)
{
    const struct trace_shape *shape = &launch->shape;
    /* No accepted kernel has a grid of 0, so graphs cannot be taken for kernels. */
    uint32_t shared =
        launch->flags & LAUNCH_GRAPH ? LOAD(shared_state.graph_epoch) : shape->shared_bytes;
    return (struct launch_key){
        .handle = (uintptr_t)launch->handle,
        .place = stream_place(launch->stream),
        .grid_xy = pair_of(shape->grid[0], shape->grid[1]),
        .block_xy = pair_of(shape->block[0], shape->block[1]),
        .grid_z_block_z = pair_of(shape->grid[2], shape->block[2]),
        .shared_and_context = pair_of(shared, context),
    };
}

ALWAYS_INLINE void launch_count(struct launch launch, int result)
{
    if (likely(((uint32_t)result | LOAD(shared_state.detour)) == 0)) {
        struct launch_key key = launch_key_of(&launch, LOAD(this_thread.context));
        if (likely(cache_count(&key)))
            return;
    }
    struct launch copy = launch; /* lets `launch` itself stay in registers */
    launch_count_slowly(&copy, result);
}

struct launch_call {
    uint32_t ticket;
    bool in_range;
};

ALWAYS_INLINE struct launch_call launch_begin(struct launch launch)
{
    bool in_range = false;
    if (unlikely(LOAD(shared_state.before) != BEFORE_NOTHING)) {
        if (LOAD(shared_state.before) == BEFORE_UNKNOWN)
            in_range = launch_prepare(launch.handle, launch.stream, launch.flags);
        this_thread.launch_start = ticks_now();
    }
    return (struct launch_call){call_ticket(FAMILY_LAUNCH), in_range};
}

ALWAYS_INLINE int launch_end(struct launch_call call, struct launch launch, int result)
{
    if (unlikely(call.in_range))
        launch_close_range();
    /* A runtime hook counts only what never reached a driver hook, which is rare. */
    if (__builtin_expect(call_is_innermost(FAMILY_LAUNCH, call.ticket),
                         !(launch.flags & LAUNCH_AT_RUNTIME)))
        launch_count(launch, result);
    return result;
}
