/* Shortens names to fit a column, so that different names still look different. */
#pragma once

#include <stddef.h>

/* Replaces the malloc'd texts at `cells[0]`, `cells[stride]` and so on. */
void elide_apart(char **cells, size_t count, size_t stride, size_t width);
