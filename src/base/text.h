/* Memory and text for the command, which ends when memory runs out. */
#pragma once

#include "base/index.h"
#include "base/vector.h"

#include <stdarg.h>

/* Passes a fresh allocation through, or ends the program. */
void *must(void *allocation);

#define APPEND(vector) ((__typeof__((vector)->items))must(vector_push(vector)))
#define NEW(type) ((type *)must(calloc(1, sizeof(type))))
#define SLOT(index, key) ((union index_value *)must(index_add(index, key)))

/* All of these give malloc'd strings. */
__attribute__((format(printf, 1, 2))) char *text_format(const char *format, ...);
__attribute__((format(printf, 1, 0))) char *text_format_list(const char *format, va_list arguments);
/* Valid UTF-8: other bytes become \xNN. */
char *text_valid(const char *bytes);
/* The same, and control characters too. */
char *text_printable(const char *bytes);

/* Keeps one valid copy of each text, until index_free_with_values. NULL gives NULL. */
const char *text_pool_add(struct index *pool, const char *bytes);
/* The same, and frees `bytes`. */
const char *text_pool_take(struct index *pool, char *bytes);

/* Adds `key` to a set; true when it was not there. */
bool set_add(struct index *set, const void *key, size_t size);

static inline const char *plural(uint64_t count, const char *one, const char *many)
{
    return count == 1 ? one : many;
}
