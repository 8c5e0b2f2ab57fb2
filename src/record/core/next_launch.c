/* Learns which launch follows which, and prefetches for the next one. */
#include "record/core/next_launch.h"

LAUNCH_CODE void prefetch_next_launch(uint32_t position, const void *count, const void *samples)
{
    struct launch_cache *cache = &this_thread.cache;
    if (unlikely(!cache->entries))
        return;
    int32_t to_samples = samples ? (int32_t)((intptr_t)samples - (intptr_t)count) : 0;
    cache->guesses[cache->last_guess] =
        (struct launch_guess){(uintptr_t)count, to_samples, position};
    const struct launch_guess *guess = guess_after(position);
    cache->last_guess = guess - cache->guesses;
    cache->last_position = position;
    __builtin_prefetch((const char *)cache->entries +
                       (size_t)(guess->position & cache->mask) * CACHE_LINE);
    __builtin_prefetch((const void *)guess->count, 1);
    __builtin_prefetch((const void *)(guess->count + guess->to_samples), 1);
}
