/* Reads memory that another thread may unmap at any time. The kernel makes the copy, so a bad
 * address is an error and not a crash. None of these changes errno or is a cancellation point. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool memory_read(void *to, uintptr_t from, size_t size);
/* Reads a string. One that is too long for `size` is cut short. */
bool memory_read_text(char *to, uintptr_t from, size_t size);
/* Keeps no descriptor open. */
bool memory_read_file(void *to, const char *path, uint64_t offset, size_t size);

/* Reads item `index` of the array at `from`. The type of `to` gives the size of an item. */
#define MEMORY_READ(to, from, index) \
    memory_read(to, (from) + (size_t)(index) * sizeof *(to), sizeof *(to))
