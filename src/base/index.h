/* Provides a hash table whose keys are 128-bit digests, and whose values are a number or a
 * pointer. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The XXH3-128 hash of some content. All zero means unknown. Traces store this struct unchanged. */
struct digest {
    uint64_t low, high;
};

struct index_slot {
    struct digest key;
    union index_value {
        uint64_t number;
        void *pointer;
    } value;
};

struct index_part {
    uint32_t capacity, count;
    struct index_slot *slots;
};

/* Initialise it to zero. It grows one small part at a time, so no call takes long. */
struct index {
    struct index_part *parts;
    size_t part_count, count;
};

/* Keeps every index of this process in one part, for faster look-ups where a pause does no harm. */
void index_never_split(void);

/* These never return all zero. Use `seed` to separate kinds of keys, or to chain digests. */
struct digest digest_of(const void *content, size_t size, uint64_t seed);
struct digest digest_of_text(const char *text);
struct digest digest_of_pointer(const void *pointer);
struct digest digest_of_number(uint64_t number);

/* Adds one word to a running hash. Use it when the words are not in one buffer. */
static inline uint64_t digest_mix(uint64_t hash, uint64_t word)
{
    unsigned __int128 product = (unsigned __int128)(hash ^ word) * 0x9e3779b97f4a7c15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline bool digest_is_known(struct digest digest)
{
    return digest.low != 0;
}

static inline bool digest_equal(struct digest a, struct digest b)
{
    return a.low == b.low && a.high == b.high;
}

/* Returns the value of `key`, or NULL. The pointer is valid until the next add or remove. */
union index_value *index_find(const struct index *index, struct digest key);
/* Like index_find, but adds a missing key with the value 0. Returns NULL when out of memory. */
union index_value *index_add(struct index *index, struct digest key);
/* Returns the value that was there, or 0. */
union index_value index_remove(struct index *index, struct digest key);
void index_free(struct index *index);
/* Frees the index, and calls free() on each value. */
void index_free_with_values(struct index *index);

struct index_cursor {
    size_t part, next;
    struct index_slot *slot;
};

/* Moves to the next used slot. Returns false at the end. */
bool index_advance(const struct index *index, struct index_cursor *cursor);

/* Visits each used slot as `cursor.slot`, in no order. Do not add or remove keys meanwhile. */
#define index_each(cursor, index) \
    for (struct index_cursor(cursor) = {0}; index_advance(index, &(cursor));)

/* These two return 0 or NULL for a missing key. */
static inline uint64_t index_number(const struct index *index, struct digest key)
{
    const union index_value *value = index_find(index, key);
    return value ? value->number : 0;
}

static inline void *index_pointer(const struct index *index, struct digest key)
{
    const union index_value *value = index_find(index, key);
    return value ? value->pointer : NULL;
}
