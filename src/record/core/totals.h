/* What this process has recorded up to now, for the program's own questions. These take no lock:
 * records never move, and each is whole once the header counts it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct totals {
    uint64_t launches, compiles, loads;
    bool exact;
    uint64_t kernelless_compiles; /* of `compiles` */
};

struct totals totals_so_far(void);
void totals_each_kernel(void (*visit)(const char *symbol, long long launches));
