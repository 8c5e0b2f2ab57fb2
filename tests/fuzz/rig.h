/* Lets a fuzz target run the whole kprof command inside its own process. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define REQUIRE(condition) ((condition) ? (void)0 : rig_fail(#condition, __FILE__, __LINE__))

/* The target. */
void fuzz_one(const uint8_t *data, size_t size);

_Noreturn void rig_fail(const char *condition, const char *file, int line);

/* The path of a file in memory with that content. `slot` is 0 or 1. */
const char *rig_file(int slot, const void *data, size_t size);

/* The exit status of `kprof WORDS`, which are split at spaces. */
__attribute__((format(printf, 1, 2))) int rig_kprof(const char *words, ...);
