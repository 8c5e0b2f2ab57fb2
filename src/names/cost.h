// Bounds, from the symbol alone, on what libiberty will spend on it.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct cost {
    size_t stack;
    bool ruinous;       // would take too much stack, or backtrack exponentially
    bool silent_search; // might search an exponential tree for a pack while printing nothing
};

struct cost cost_estimate(const char *mangled);

// A malloc'd variant of the symbol in which pack expansions are ordinary types. Demangling it
// prints every tree that the original searches silently, so a cap on output bounds that search.
char *cost_expose_packs(const char *mangled);
