/* Counts what this process has recorded so far, for kprof.h and the Python package.
 * These take no lock: records never move, and each is complete once the header counts it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct totals {
    uint64_t launches, compiles, loads;
    bool exact;
    uint64_t kernelless_compiles; /* those of `compiles` that have no kernel */
};

/* Unless `visit` is NULL, it is also called for the kernels, perhaps several times for each. */
struct totals totals_so_far(void (*visit)(const char *symbol, long long launches));
