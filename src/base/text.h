/* Provides allocation and string helpers that exit when memory runs out. They are for the kprof
 * command only, never for the preload. */
#pragma once

#include "base/index.h"
#include "base/vector.h"

#include <stdarg.h>

/* Returns `allocation`, or exits with a message if it is NULL. */
__attribute__((returns_nonnull)) void *must(void *allocation);

#define APPEND(vector) ((__typeof__((vector)->items))must(vector_push(vector)))
#define NEW(type) ((type *)must(calloc(1, sizeof(type))))
#define SLOT(index, key) ((union index_value *)must(index_add(index, key)))
/* The item of `vector` that `positions` has for the digest `key`, or a new one that is all zero. */
#define ITEM_FOR(vector, positions, key)                                     \
    ({                                                                       \
        uint64_t *position_ = &SLOT(positions, key)->number;                 \
        if (!*position_ && APPEND(vector))                                   \
            *position_ = (vector)->count;                                    \
        (__typeof__((vector)->items))must((vector)->items) + *position_ - 1; \
    })

/* These four return malloc'd strings. */
__attribute__((format(printf, 1, 2))) char *text_format(const char *format, ...);
__attribute__((format(printf, 1, 0))) char *text_format_list(const char *format, va_list arguments);
/* Returns a copy in which each byte that is not valid UTF-8 is written as \xNN. */
char *text_valid(const char *bytes);
/* Like text_valid, and also escapes control characters. */
char *text_printable(const char *bytes);

/* Appends `more` to the malloc'd or NULL `*text`, and frees `more`. `separator` goes between them
 * unless `*text` is empty. */
void text_join(char **text, const char *separator, char *more);
#define text_append(text, separator, ...) text_join(text, separator, text_format(__VA_ARGS__))

/* Returns the pool's one copy of text_valid(bytes), or NULL for NULL. The copy lives until
 * index_free_with_values(pool). */
const char *text_pool_add(struct index *pool, const char *bytes);
/* Like text_pool_add, and frees `bytes`. */
const char *text_pool_take(struct index *pool, char *bytes);

/* Adds `key` to a set. Returns true if it was not there before. */
bool set_add(struct index *set, const void *key, size_t size);

static inline const char *plural(uint64_t count, const char *one, const char *many)
{
    return count == 1 ? one : many;
}
