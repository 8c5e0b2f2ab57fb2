// Symbol to short label. docs/labels.md gives the rules.
#pragma once

#include <stddef.h>

// The longest label of a mangled name, without its NUL. A plain name stays whole.
#define NAMES_LABEL_MAX 100

// Returns a malloc'd string, or NULL when out of memory.
char *names_label(const char *symbol);

// The same with a tighter limit, which must be at least NAMES_LABEL_MAX / 4.
char *names_label_within(const char *symbol, size_t limit);
