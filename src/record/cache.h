/* Each thread's table from a launch's arguments to its counter: the whole of the fast path. */
#pragma once

#include "record/counters.h"

#include <stddef.h>

/* Packed into words, so that a look-up is six comparisons. */
struct launch_key {
    uintptr_t handle;
    uintptr_t place; /* a created stream, or a default stream's number plus the CUDA context */
    uint64_t grid_xy, block_xy, grid_z_block_z, shared_and_context;
};

struct cache_entry {
    struct launch_key key;
    uint64_t *count;
    uint32_t epoch; /* an entry of another epoch is an empty one */
    bool shared;
} __attribute__((aligned(64)));

ALWAYS_INLINE uint64_t pair_of(uint32_t low, uint32_t high)
{
    return low | (uint64_t)high << 32;
}

ALWAYS_INLINE uint32_t launch_key_hash(const struct launch_key *key)
{
    uint64_t who = (key->handle + 31 * key->place + key->grid_z_block_z) * 0x9e3779b97f4a7c15U;
    uint64_t how = (key->grid_xy + (key->block_xy << 20)) * 0xc2b2ae3d27d4eb4fU;
    uint64_t mixed = who + how + key->shared_and_context * 0x165667b19e3779f9U;
    return (uint32_t)(mixed >> 48 ^ mixed >> 32);
}

/* The entry for `key`, or the empty one where it belongs. */
ALWAYS_INLINE struct cache_entry *cache_probe(const struct launch_cache *cache,
                                              const struct launch_key *key, uint32_t epoch)
{
    for (uint32_t at = launch_key_hash(key);; at++) {
        struct cache_entry *entry = &cache->entries[at & cache->mask];
        const struct launch_key *other = &entry->key;
        uint64_t difference = (other->handle ^ key->handle) | (other->place ^ key->place) |
                              (other->grid_xy ^ key->grid_xy) | (other->block_xy ^ key->block_xy) |
                              (other->grid_z_block_z ^ key->grid_z_block_z) |
                              (other->shared_and_context ^ key->shared_and_context);
        if (likely(!difference) || entry->epoch != epoch)
            return entry;
    }
}

ALWAYS_INLINE const struct cache_entry *cache_find(const struct launch_key *key)
{
    if (unlikely(!this_thread.cache.entries))
        return NULL;
    uint32_t epoch = LOAD(shared_state.epoch);
    const struct cache_entry *entry = cache_probe(&this_thread.cache, key, epoch);
    return likely(entry->epoch == epoch) ? entry : NULL;
}

/* Counts one launch if this thread has seen its like, and gives the counter; else NULL. */
ALWAYS_INLINE const uint64_t *cache_count(const struct launch_key *key)
{
    const struct cache_entry *entry = cache_find(key);
    if (unlikely(!entry))
        return NULL;
    uint64_t *count = entry->count;
    counter_add((struct counter){count, entry->shared}, 1);
    return count;
}

/* `epoch` is from before the counter was chosen. Of `transient` keys there may be no end. */
void cache_add(const struct launch_key *key, struct counter counter, uint32_t epoch,
               bool transient);
void cache_free(void);
