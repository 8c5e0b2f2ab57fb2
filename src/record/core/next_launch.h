/* Prefetches the cache entry and the counter that a thread's next launch will probably need.
 *
 * They leave the CPU's caches before a model comes round to the same kernel again. The entry gives
 * the counter's address, and the driver's first lock waits for our store there, so the misses add
 * up. But programs repeat, and two launches tell the third. A wrong or stale guess does no harm. */
#pragma once

#include "record/core/state.h"

enum {
    GUESSES = 256
};

struct launch_guess {
    uintptr_t count;
    int32_t to_samples; /* in bytes from `count` */
    uint32_t position;  /* of its cache entry */
};

/* Gives the guess for the launch after the one at `position`, which follows the last one. */
ALWAYS_INLINE struct launch_guess *guess_after(uint32_t position)
{
    return &this_thread.cache.guesses[(position + 37U * this_thread.cache.last_position) % GUESSES];
}

/* Call this after a launch, once guess_after(position) was prefetched before it. */
void prefetch_next_launch(uint32_t position, const void *count, const void *samples);
