/* Copies a result out of a compiler, through its pair of functions NAMESize and NAME. */
#pragma once

#include <stddef.h>

struct fetched {
    char *bytes; /* The caller frees this. It ends with a NUL, and is NULL if there is no result. */
    size_t size;
};

/* Looks for `prefix``what`Size`suffix` and `prefix``what``suffix` in the library of `real`. */
struct fetched fetch(const void *real, void *handle, const char *prefix, const char *what,
                     const char *suffix);
