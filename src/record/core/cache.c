/* Adds entries to a thread's launch cache and drops them, and grows, empties and frees it. */
#include "record/core/cache.h"

#include "base/vector.h"
#include "record/core/context.h"
#include "record/core/define.h"
#include "record/core/next_launch.h"
#include "record/core/thread.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    FIRST_ENTRIES = 64,
    MOST_ENTRIES = 1 << 16,
    MOST_TRANSIENT = 2048,
    SPARSE_ENTRIES = 4096, /* up to this size the table is at most an eighth full */
    DROPPED = 1,           /* as an entry's stream, it equals no key's */
};

_Static_assert(sizeof(struct cache_entry) == CACHE_LINE, "next_launch.c finds entries by lines");

/* The hashes of one stream's keys. */
struct stream_keys {
    uint32_t count;
    uint32_t hashes[];
};

/* What is known about one thread's cache. The lock guards it. */
struct cache_books {
    struct cache_books *next, **link;
    struct launch_cache cache;
    uint32_t generation, epoch, used, transient;
    struct index keys_of_stream;
    VECTOR(uint32_t) dropped;             /* positions that the owner has yet to free */
    struct launch_guess guesses[GUESSES]; /* The owner uses these with no lock. */
};

TABLE static struct cache_books *all_books;

static size_t bytes_of(uint32_t capacity)
{
    return capacity * sizeof(struct cache_entry);
}

/* A large table is mapped, so that its pages are cleared one by one as they are used. */
static struct cache_entry *new_entries(uint32_t capacity)
{
    size_t size = bytes_of(capacity);
    if (capacity > SPARSE_ENTRIES) {
        void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        return pages == MAP_FAILED ? NULL : pages;
    }
    void *entries = aligned_alloc(sizeof(struct cache_entry), size);
    return entries ? memset(entries, 0, size) : NULL;
}

static void free_entries(struct launch_cache cache)
{
    if (cache.mask >= SPARSE_ENTRIES)
        munmap(cache.entries, bytes_of(cache.mask + 1));
    else
        free(cache.entries);
}

static void forget_entries(struct cache_books *books)
{
    books->used = books->transient = books->dropped.count = 0;
    index_free_with_values(&books->keys_of_stream);
}

/* Copying a large table would stall the program. It starts empty, and fills as launches miss. */
static bool resize(struct cache_books *books, uint32_t capacity)
{
    struct launch_cache old = books->cache;
    struct launch_cache fresh = {new_entries(capacity), capacity - 1, .guesses = books->guesses};
    if (!fresh.entries)
        return false;
    if (capacity > SPARSE_ENTRIES)
        forget_entries(books);
    for (uint32_t i = 0; books->used && i <= old.mask; i++)
        if (old.entries[i].epoch == books->epoch)
            *cache_probe(&fresh, &old.entries[i].key, books->epoch) = old.entries[i];
    this_thread.cache = books->cache = fresh;
    free_entries(old);
    return true;
}

/* A fork may have copied the books in the middle of a change, so a child leaves them alone. */
static struct cache_books *own_books(void)
{
    struct cache_books *books = this_thread.books;
    return books && books->generation == fork_generation() ? books : NULL;
}

static void free_cache(void)
{
    LOCKED();
    struct cache_books *books = own_books();
    /* guard: free-thread-cache */
    free_entries(this_thread.cache);
    this_thread.cache = (struct launch_cache){0};
    this_thread.books = NULL;
    if (!books)
        return;
    *books->link = books->next;
    if (books->next)
        books->next->link = books->link;
    forget_entries(books);
    free(books->dropped.items);
    free(books);
}

static struct cache_books *new_books(void)
{
    static THREAD_LOCAL struct thread_cleanup cleanup;
    thread_at_exit(&cleanup, free_cache);
    free_cache();
    struct cache_books *books = calloc(1, sizeof *books);
    if (!books || !resize(books, FIRST_ENTRIES)) {
        free(books);
        return NULL;
    }
    books->generation = fork_generation();
    books->next = all_books;
    books->link = &all_books;
    if (all_books)
        all_books->link = &books->next;
    return this_thread.books = all_books = books;
}

/* A search stops at the first empty entry, so those after a dropped one are inserted again. */
static void free_dropped(struct cache_books *books)
{
    const struct launch_cache *cache = &books->cache;
    vector_each(position, &books->dropped) {
        for (uint32_t at = *position; cache->entries[at].epoch == books->epoch;
             at = (at + 1) & cache->mask) {
            struct cache_entry entry = cache->entries[at];
            cache->entries[at].epoch = 0;
            if (entry.key.stream != DROPPED) {
                *cache_probe(cache, &entry.key, books->epoch) = entry;
            } else {
                books->used--;
                books->transient -= entry.transient;
            }
        }
    }
    books->dropped.count = 0;
}

static bool make_room(struct cache_books *books)
{
    free_dropped(books);
    uint32_t capacity = books->cache.mask + 1;
    bool full = books->used >= capacity / (capacity < SPARSE_ENTRIES ? 8 : 2);
    if (books->transient >= MOST_TRANSIENT || (full && capacity == MOST_ENTRIES)) {
        memset(books->cache.entries, 0, bytes_of(capacity));
        forget_entries(books);
        return true;
    }
    return !full || resize(books, 2 * capacity);
}

/* The keys of default streams are negative, and those streams are never destroyed. */
static bool list_under_stream(struct cache_books *books, const struct launch_key *key)
{
    if ((intptr_t)key->stream <= 0)
        return true;
    union index_value *slot = index_add(&books->keys_of_stream, digest_of_number(key->stream));
    struct stream_keys *list = slot ? slot->pointer : NULL;
    size_t count = list ? list->count : 0;
    if (slot && !(count & (count - 1)))
        list = realloc(list, sizeof *list + (count ? 2 * count : 1) * sizeof *list->hashes);
    if (!list)
        return false;
    list->hashes[count] = launch_key_hash(key);
    list->count = count + 1;
    slot->pointer = list;
    return true;
}

void cache_add(const struct launch_key *key, struct counter counter, uint32_t epoch, bool transient)
{
    LOCKED();
    /* A counter that stands in while the trace cannot grow is not cached, so that we try again. */
    if (record_was_refused() || epoch != LOAD(shared_state.epoch))
        return;
    struct cache_books *books = own_books() ? own_books() : new_books();
    if (!books)
        return;
    if (books->epoch != epoch) {
        books->epoch = epoch;
        forget_entries(books);
    }
    struct cache_entry *entry = cache_probe(&books->cache, key, epoch);
    if (entry->epoch == epoch) {
        transient = entry->transient;
    } else if (make_room(books) && list_under_stream(books, key)) {
        entry = cache_probe(&books->cache, key, epoch);
        books->used++;
        books->transient += transient;
    } else {
        return;
    }
    /* The fast path takes no shared counter, and so none that is on trial. */
    *entry = (struct cache_entry){*key,
                                  counter.count,
                                  epoch,
                                  counter.shared || counter.is_on_trial,
                                  transient,
                                  counter.is_not_cell,
                                  counter.is_on_trial,
                                  counter.sampled};
}

/* The owner reads its table with no lock, so this only marks the stream's entries. */
static void drop(struct cache_books *books, uintptr_t stream, uint32_t hash)
{
    const struct launch_cache *cache = &books->cache;
    for (uint32_t at = hash & cache->mask; cache->entries[at].epoch == books->epoch;
         at = (at + 1) & cache->mask) {
        if (cache->entries[at].key.stream != stream)
            continue;
        uint32_t *position = vector_push(&books->dropped);
        if (!position) {
            epoch_advance();
            return;
        }
        *position = at;
        STORE(cache->entries[at].key.stream, DROPPED);
    }
}

void cache_drop_stream(uintptr_t stream)
{
    LOCKED();
    for (struct cache_books *books = all_books; books; books = books->next) {
        if (books->generation != fork_generation())
            continue;
        struct stream_keys *list =
            index_remove(&books->keys_of_stream, digest_of_number(stream)).pointer;
        for (size_t i = 0; list && i < list->count; i++)
            drop(books, stream, list->hashes[i]);
        free(list);
    }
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
