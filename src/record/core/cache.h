/* Maps a launch's arguments to its counter, in a hash table for each thread that needs no lock. */
#pragma once

#include "record/core/counters.h"

#include <stddef.h>

struct launch_key {
    uintptr_t handle;
    uintptr_t stream; /* from stream_key() */
    struct trace_launch_config config;
    trace_ref context;
};

struct cache_entry {
    struct launch_key key;
    uint64_t *count;
    uint32_t epoch; /* an entry of another epoch is an empty one */
    uint32_t shared : 1, transient : 1, is_not_cell : 1, is_on_trial : 1;
    uint32_t sampled : 28; /* where its samples are in the trace, in cache lines; or 0 */
} __attribute__((aligned(64)));

/* The table also holds these other kinds of keys. */
enum key_kind {
    KEY_RANGE = 1,
    KEY_STACK,
    KEY_OPERATION,
    KEY_CALL,
    KEY_FAILURE,
    KEY_ALIAS,
    KEY_THREAD_CALL,
    KEY_SYNCED,
    KEY_LIBRARY,
    KEY_XLA_RANGE
};

/* No successful launch has a grid of 0 and a block, so these keys never equal a launch's. */
ALWAYS_INLINE struct launch_key key_for(enum key_kind kind, uintptr_t what, uint32_t detail,
                                        trace_ref context)
{
    return (struct launch_key){what, 0, {.block = {kind}, .shared_bytes = detail}, context};
}

/* Inside a framework this code has left the CPU caches since the last launch, so it must be short.
 * That is why the hash has one multiplication, and why keys are compared field by field. */
ALWAYS_INLINE uint32_t launch_key_hash(const struct launch_key *key)
{
    const struct trace_launch_config *config = &key->config;
    uint32_t size = config->grid[0] + config->block[0] + config->block[1] + config->shared_bytes +
                    (((config->grid[2] << 11) + config->grid[1]) << 11);
    uint64_t sum = key->handle + key->stream + size + ((uint64_t)key->context << 20);
    return (uint32_t)(sum * 0x9e3779b97f4a7c15U >> 40);
}

ALWAYS_INLINE bool launch_keys_equal(const struct launch_key *a, const struct launch_key *b)
{
#define SAME(field) likely(a->field == b->field)
    /* Another thread changes an entry's stream when it destroys that stream. */
    return SAME(handle) && likely(LOAD(a->stream) == b->stream) && SAME(context) &&
           SAME(config.grid[0]) && SAME(config.grid[1]) && SAME(config.grid[2]) &&
           SAME(config.block[0]) && SAME(config.block[1]) && SAME(config.block[2]) &&
           SAME(config.shared_bytes);
#undef SAME
}

/* Gives the entry for `key`, or the empty one where it belongs. */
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

ALWAYS_INLINE struct counter entry_counter(const struct cache_entry *entry)
{
    return (struct counter){entry->count, entry->shared, .is_not_cell = entry->is_not_cell};
}

/* If `key` is in the table, adds one to its counter and gives that. Otherwise it gives NULL. */
ALWAYS_INLINE const uint64_t *cache_count(const struct launch_key *key)
{
    const struct cache_entry *entry = cache_find(key);
    if (unlikely(!entry))
        return NULL;
    uint64_t *count = entry->count;
    counter_add((struct counter){count, .shared = entry->shared}, 1);
    return count;
}

/* Read `epoch` before choosing the counter. `transient` marks keys that can grow without limit, so
 * that they may be evicted. */
void cache_add(const struct launch_key *key, struct counter counter, uint32_t epoch,
               bool transient);

/* An entry of a key that counts nothing holds a number, such as a ref, in place of a counter. */
ALWAYS_INLINE uint64_t entry_value(const struct cache_entry *entry)
{
    return (uintptr_t)entry->count;
}

static inline void cache_add_value(const struct launch_key *key, uint64_t value, uint32_t epoch,
                                   bool transient)
{
    cache_add(key, (struct counter){.count = (uint64_t *)value}, epoch, transient);
}

/* Drops the entries of one stream from every thread's cache. */
void cache_drop_stream(uintptr_t stream);
/* Defines a subject that is no kernel, and caches its counter for `key`. Needs the lock. */
struct counter cache_define(const struct launch_key *key, enum trace_kind kind, const void *subject,
                            size_t size, enum trace_outcome outcome);
