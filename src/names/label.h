// Symbol to short label. docs/labels.md gives the rules.
#pragma once

// The longest label of a mangled name, without its NUL. A plain name stays whole.
#define NAMES_LABEL_MAX 100

// Returns a malloc'd string, or NULL when out of memory.
char *names_label(const char *symbol);
