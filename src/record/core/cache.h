/* Each thread's table from a launch's arguments to its counter: the whole of the fast path. */
#pragma once

#include "record/core/counters.h"

#include <stddef.h>

struct launch_key {
    uintptr_t handle;
    uintptr_t place; /* a created stream, or a default stream's number plus the CUDA context */
    struct trace_shape shape;
    trace_ref context;
};

struct cache_entry {
    struct launch_key key;
    uint64_t *count;
    uint32_t epoch; /* an entry of another epoch is an empty one */
    bool shared;
} __attribute__((aligned(64)));

/* What else the table remembers. */
enum key_kind {
    KEY_RANGE = 1,
    KEY_STACK,
    KEY_OPERATION,
    KEY_CALL,
    KEY_FAILURE,
    KEY_ALIAS
};

/* No accepted launch has a grid of 0 and a block. */
ALWAYS_INLINE struct launch_key key_for(enum key_kind kind, uintptr_t what, uint32_t detail,
                                        trace_ref context)
{
    return (struct launch_key){what, 0, {.block = {kind}, .shared_bytes = detail}, context};
}

/* Inside a framework a launch costs by its lines of code, which have left the caches since the
 * last one. Hence one multiplication, and comparisons that need no packing. */
ALWAYS_INLINE uint32_t launch_key_hash(const struct launch_key *key)
{
    const struct trace_shape *shape = &key->shape;
    uint32_t size = shape->grid[0] + shape->block[0] + shape->block[1] + shape->shared_bytes +
                    (((shape->grid[2] << 11) + shape->grid[1]) << 11);
    uint64_t sum = key->handle + key->place + size + ((uint64_t)key->context << 20);
    return (uint32_t)(sum * 0x9e3779b97f4a7c15U >> 40);
}

ALWAYS_INLINE bool launch_keys_equal(const struct launch_key *a, const struct launch_key *b)
{
#define SAME(field) likely(a->field == b->field)
    return SAME(handle) && SAME(place) && SAME(context) && SAME(shape.grid[0]) &&
           SAME(shape.grid[1]) && SAME(shape.grid[2]) && SAME(shape.block[0]) &&
           SAME(shape.block[1]) && SAME(shape.block[2]) && SAME(shape.shared_bytes);
#undef SAME
}

/* The entry for `key`, or the empty one where it belongs. */
ALWAYS_INLINE struct cache_entry *cache_probe(const struct launch_cache *cache,
                                              const struct launch_key *key, uint32_t epoch)
{
    for (uint32_t at = launch_key_hash(key);; at++) {
        struct cache_entry *entry = &cache->entries[at & cache->mask];
        if (unlikely(entry->epoch != epoch) || likely(launch_keys_equal(&entry->key, key)))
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
/* Defines a subject that is no kernel, and remembers its counter in the context of `key`. */
struct counter cache_define(const struct launch_key *key, enum trace_kind kind, const void *subject,
                            size_t size, enum trace_outcome outcome);
void cache_free(void);
