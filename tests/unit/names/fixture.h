// Symbols recorded from real runs, and checks that several test files share.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    FIXTURE_COUNT = 173,
};

const char *const *fixture_symbols(void);

bool is_balanced(const char *label);

size_t count_distinct(char *const *strings, size_t count);

void free_all(char **strings, size_t count);

// head + unit repeated + tail, malloc'd.
char *repeated(const char *head, const char *unit, size_t times, const char *tail);
