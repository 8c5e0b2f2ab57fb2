/* Turns a kernel's symbol into a short label. The manual gives the rules. */
#pragma once

#include <stddef.h>

/* The longest label of a mangled name, without its NUL. A plain name is never cut. */
#define NAMES_LABEL_MAX 100

/* Returns a malloc'd string, or NULL when out of memory. */
char *names_label(const char *symbol);

/* Like names_label, with a smaller limit. `limit` must be at least NAMES_LABEL_MAX / 4. */
char *names_label_within(const char *symbol, size_t limit);
