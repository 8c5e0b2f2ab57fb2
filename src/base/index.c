/* Implements the hash table. Each key belongs to one part, which is a small table with linear
 * probing. As the index fills, its parts are split in turn (linear hashing). */
#include "base/index.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    FIRST_CAPACITY = 16,
    KEYS_PER_PART = 640 /* on average; a part has up to twice as many before its split */
};

static size_t keys_per_part = KEYS_PER_PART;

void index_never_split(void)
{
    keys_per_part = UINT32_MAX;
}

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

/* The digest is mixed again, since one that was read from a file may not be random. */
static uint64_t hash_of(struct digest key)
{
    return digest_mix(key.low, key.high);
}

/* Returns the smallest mask that covers `number`. */
static size_t mask_over(size_t number)
{
    return SIZE_MAX >> __builtin_clzl(number | 1);
}

static size_t part_number(uint64_t hash, size_t part_count)
{
    if (part_count == 1)
        return 0;
    size_t mask = mask_over(part_count);
    return hash & ((hash & mask) < part_count ? mask : mask >> 1);
}

static inline struct index_part *part_of(const struct index *index, struct digest key)
{
    return &index->parts[part_number(hash_of(key), index->part_count)];
}

/* Returns the slot that holds `key`, or the empty slot where it belongs. */
static inline struct index_slot *probe(const struct index_part *part, struct digest key)
{
    size_t mask = part->capacity - 1;
    size_t at = (hash_of(key) >> 32) & mask;
    while (digest_is_known(part->slots[at].key) && !digest_equal(part->slots[at].key, key))
        at = (at + 1) & mask;
    return &part->slots[at];
}

static bool is_full(size_t count, size_t capacity)
{
    return 4 * count >= 3 * capacity;
}

static bool belongs(const struct index_slot *slot, size_t number, size_t part_count)
{
    return digest_is_known(slot->key) && part_number(hash_of(slot->key), part_count) == number;
}

/* Makes part `number` of `part_count` from the keys of `from` that belong there. */
static bool make_part(struct index_part *part, struct index_part from, size_t number,
                      size_t part_count)
{
    *part = (struct index_part){.capacity = FIRST_CAPACITY};
    if (part_count == 1)
        part->count = from.count;
    for (size_t i = 0; part_count > 1 && i < from.capacity; i++)
        part->count += belongs(&from.slots[i], number, part_count);
    while (part->capacity && is_full(part->count, part->capacity))
        part->capacity *= 2;
    part->slots = part->capacity ? calloc(part->capacity, sizeof *part->slots) : NULL;
    /* guard: index-out-of-memory */
    if (!part->slots)
        return false;
    for (size_t i = 0; i < from.capacity; i++)
        if (belongs(&from.slots[i], number, part_count))
            *probe(part, from.slots[i].key) = from.slots[i];
    return true;
}

/* A capacity or a count of parts is never larger than its array. So a child that another thread
 * forks between two stores still has an index that is safe to use. */
static void replace_part(struct index_part *part, struct index_part with)
{
    if (with.capacity < part->capacity)
        part->capacity = with.capacity;
    struct index_slot *old = __atomic_exchange_n(&part->slots, with.slots, __ATOMIC_RELEASE);
    __atomic_store_n(&part->capacity, with.capacity, __ATOMIC_RELEASE);
    part->count = with.count;
    free(old);
}

static bool grow_part(const struct index *index, struct index_part *part)
{
    struct index_part larger;
    if (!make_part(&larger, *part, part - index->parts, index->part_count))
        return false;
    replace_part(part, larger);
    return true;
}

static bool make_room_for_part(struct index *index)
{
    size_t count = index->part_count;
    if (count & (count - 1))
        return true;
    struct index_part *parts = malloc((count ? 2 * count : 1) * sizeof *parts);
    if (!parts)
        return false;
    if (count)
        memcpy(parts, index->parts, count * sizeof *parts);
    free(__atomic_exchange_n(&index->parts, parts, __ATOMIC_RELEASE));
    return true;
}

static bool add_part(struct index *index)
{
    size_t added = index->part_count;
    size_t split = added & (mask_over(added) >> 1);
    if (!make_room_for_part(index))
        return false;
    struct index_part from = added ? index->parts[split] : (struct index_part){0};
    struct index_part kept = {0};
    if ((added && !make_part(&kept, from, split, added + 1)) ||
        !make_part(&index->parts[added], from, added, added + 1)) {
        free(kept.slots);
        return false;
    }
    __atomic_store_n(&index->part_count, added + 1, __ATOMIC_RELEASE);
    if (added)
        replace_part(&index->parts[split], kept);
    return true;
}

union index_value *index_find(const struct index *index, struct digest key)
{
    if (!index->count)
        return NULL;
    struct index_slot *slot = probe(part_of(index, key), key);
    return digest_is_known(slot->key) ? &slot->value : NULL;
}

union index_value *index_add(struct index *index, struct digest key)
{
    union index_value *value = index_find(index, key);
    if (value)
        return value;
    if (index->count >= index->part_count * keys_per_part &&
        /* guard: index-grows */ !add_part(index))
        return NULL;
    struct index_part *part = part_of(index, key);
    if (is_full(part->count, part->capacity) && !grow_part(index, part))
        return NULL;
    struct index_slot *slot = probe(part, key);
    *slot = (struct index_slot){.key = key};
    part->count++;
    index->count++;
    return &slot->value;
}

union index_value index_remove(struct index *index, struct digest key)
{
    if (!index_find(index, key))
        return (union index_value){0};
    struct index_part *part = part_of(index, key);
    struct index_slot *slot = probe(part, key);
    union index_value value = slot->value;
    *slot = (struct index_slot){0};
    part->count--;
    index->count--;

    /* Inserts the following keys again, since a search stops at the first empty slot. */
    size_t mask = part->capacity - 1;
    for (size_t at = ((size_t)(slot - part->slots) + 1) & mask;
         digest_is_known(part->slots[at].key); at = (at + 1) & mask) {
        struct index_slot moved = part->slots[at];
        part->slots[at] = (struct index_slot){0};
        *probe(part, moved.key) = moved;
    }
    return value;
}

bool index_advance(const struct index *index, struct index_cursor *cursor)
{
    for (; cursor->part < index->part_count; cursor->part++, cursor->next = 0) {
        const struct index_part *part = &index->parts[cursor->part];
        while (cursor->next < part->capacity) {
            cursor->slot = &part->slots[cursor->next++];
            if (digest_is_known(cursor->slot->key))
                return true;
        }
    }
    return false;
}

void index_free(struct index *index)
{
    for (size_t i = 0; i < index->part_count; i++)
        free(index->parts[i].slots);
    free(index->parts);
    *index = (struct index){0};
}

void index_free_with_values(struct index *index)
{
    index_each(each, index)
        free(each.slot->value.pointer);
    index_free(index);
}
