/* A hash table from the digest of any content to one word. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The XXH3-128 hash of some content. All zero means unknown. Traces store it as it is. */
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

/* All zero is an empty index. */
struct index {
    struct index_slot *slots;
    size_t capacity, count;
};

/* Never all zero. `seed` keeps keys of different sorts apart, or chains digests. */
struct digest digest_of(const void *content, size_t size, uint64_t seed);
struct digest digest_of_text(const char *text);
struct digest digest_of_pointer(const void *pointer);
struct digest digest_of_number(uint64_t number);

/* A quick running hash of words, for where there is no buffer to digest. */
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

/* The results of both stay valid until the next add or remove. */
union index_value *index_find(const struct index *index, struct digest key);
/* Finds, or adds with the value 0. NULL when out of memory. */
union index_value *index_add(struct index *index, struct digest key);
/* Returns the value that was there, or 0. */
union index_value index_remove(struct index *index, struct digest key);
void index_free(struct index *index);
/* For an index of malloc'd pointers. */
void index_free_with_values(struct index *index);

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
