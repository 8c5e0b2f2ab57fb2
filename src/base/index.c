/* Implements the hash table with open addressing and linear probing. */
#include "base/index.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    FIRST_CAPACITY = 16
};

struct digest digest_of(const void *content, size_t size, uint64_t seed)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(content, size, seed);
    return (struct digest){.low = hash.low64 | 1, .high = hash.high64};
}

struct digest digest_of_text(const char *text)
{
    return digest_of(text, strlen(text), 0);
}

struct digest digest_of_pointer(const void *pointer)
{
    return digest_of((const void *)&pointer, sizeof pointer, 0);
}

struct digest digest_of_number(uint64_t number)
{
    return digest_of(&number, sizeof number, 0);
}

/* Returns the slot that holds `key`, or the empty slot where it belongs. */
static struct index_slot *probe(const struct index *index, struct digest key)
{
    size_t mask = index->capacity - 1;
    /* The digest is mixed again, since one that was read from a file may not be random. */
    size_t at = (((key.low ^ key.high) * 0x9e3779b97f4a7c15U) >> 32) & mask;
    while (digest_is_known(index->slots[at].key) && !digest_equal(index->slots[at].key, key))
        at = (at + 1) & mask;
    return &index->slots[at];
}

static bool grow(struct index *index)
{
    struct index larger = {.capacity = index->capacity ? 2 * index->capacity : FIRST_CAPACITY,
                           .count = index->count};
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    /* guard: index-out-of-memory */
    if (!larger.slots)
        return false;
    for (size_t i = 0; i < index->capacity; i++)
        if (digest_is_known(index->slots[i].key))
            *probe(&larger, index->slots[i].key) = index->slots[i];
    /* The slots are stored before the capacity. A child that another thread forks between the two
     * then still has an index that is safe to use. */
    struct index_slot *old = __atomic_exchange_n(&index->slots, larger.slots, __ATOMIC_RELEASE);
    __atomic_store_n(&index->capacity, larger.capacity, __ATOMIC_RELEASE);
    free(old);
    return true;
}

union index_value *index_find(const struct index *index, struct digest key)
{
    if (!index->count)
        return NULL;
    struct index_slot *slot = probe(index, key);
    return digest_is_known(slot->key) ? &slot->value : NULL;
}

union index_value *index_add(struct index *index, struct digest key)
{
    union index_value *value = index_find(index, key);
    if (value)
        return value;
    if (4 * index->count >= 3 * index->capacity && /* guard: index-grows */ !grow(index))
        return NULL;
    struct index_slot *slot = probe(index, key);
    *slot = (struct index_slot){.key = key};
    index->count++;
    return &slot->value;
}

union index_value index_remove(struct index *index, struct digest key)
{
    if (!index_find(index, key))
        return (union index_value){0};
    struct index_slot *slot = probe(index, key);
    union index_value value = slot->value;
    *slot = (struct index_slot){0};
    index->count--;

    /* Inserts the following keys again, since a search stops at the first empty slot. */
    size_t mask = index->capacity - 1;
    for (size_t at = ((size_t)(slot - index->slots) + 1) & mask;
         digest_is_known(index->slots[at].key); at = (at + 1) & mask) {
        struct index_slot moved = index->slots[at];
        index->slots[at] = (struct index_slot){0};
        *probe(index, moved.key) = moved;
    }
    return value;
}

void index_free(struct index *index)
{
    free(index->slots);
    *index = (struct index){0};
}

void index_free_with_values(struct index *index)
{
    for (size_t i = 0; i < index->capacity; i++)
        free(index->slots[i].value.pointer);
    index_free(index);
}
