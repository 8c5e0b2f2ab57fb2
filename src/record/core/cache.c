/* Adds entries to a thread's launch cache, and grows, empties and frees it. */
#include "record/core/cache.h"

#include "record/core/context.h"
#include "record/core/define.h"
#include "record/core/thread.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_ENTRIES = 64,
    MOST_ENTRIES = 1 << 16,
    MOST_TRANSIENT = 2048,
    SPARSE_ENTRIES = 4096, /* up to this size the table is at most an eighth full */
};

static bool resize(struct launch_cache *cache, uint32_t capacity)
{
    struct launch_cache larger = *cache;
    larger.mask = capacity - 1;
    larger.entries = aligned_alloc(sizeof *larger.entries, capacity * sizeof *larger.entries);
    if (!larger.entries)
        return false;
    memset(larger.entries, 0, capacity * sizeof *larger.entries);
    for (uint32_t i = 0; cache->entries && i <= cache->mask; i++)
        if (cache->entries[i].epoch == cache->epoch)
            *cache_probe(&larger, &cache->entries[i].key, cache->epoch) = cache->entries[i];
    free(cache->entries);
    *cache = larger;
    return true;
}

static void free_cache(void)
{
    /* guard: free-thread-cache */
    free(this_thread.cache.entries);
    this_thread.cache = (struct launch_cache){0};
}

static bool make_room(struct launch_cache *cache)
{
    if (!cache->entries) {
        static THREAD_LOCAL struct thread_cleanup cleanup;
        thread_at_exit(&cleanup, free_cache);
        return resize(cache, FIRST_ENTRIES);
    }
    uint32_t capacity = cache->mask + 1;
    bool full = cache->used >= capacity / (capacity < SPARSE_ENTRIES ? 8 : 2);
    if (cache->transient >= MOST_TRANSIENT || (full && capacity == MOST_ENTRIES)) {
        memset(cache->entries, 0, capacity * sizeof *cache->entries);
        cache->used = cache->transient = 0;
        return true;
    }
    return !full || resize(cache, 2 * capacity);
}

void cache_add(const struct launch_key *key, struct counter counter, uint32_t epoch, bool transient)
{
    struct launch_cache *cache = &this_thread.cache;
    if (cache->epoch != epoch) {
        cache->epoch = epoch;
        cache->used = cache->transient = 0;
    }
    if (!make_room(cache))
        return;
    *cache_probe(cache, key, epoch) =
        (struct cache_entry){*key, counter.count, epoch, counter.shared};
    cache->used++;
    cache->transient += transient;
}

struct counter cache_define(const struct launch_key *key, enum trace_kind kind, const void *subject,
                            size_t size, enum trace_outcome outcome)
{
    uint32_t epoch = LOAD(shared_state.epoch);
    struct counter counter =
        counter_in_context((struct trace_cell){.subject = define(kind, subject, size),
                                               .context = context_in_phase(key->context),
                                               .outcome = outcome});
    if (counter.count)
        cache_add(key, counter, epoch, false);
    return counter;
}
