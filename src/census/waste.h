/* What in the ledger need not have happened, and kernel names that tell nothing. */
#pragma once

#include "census/census.h"

struct cost {
    uint64_t count, ns;
};

struct waste {
    struct cost repeated, unused, kernelless, late_compiles, late_loads;
    kernel_list many_variants; /* most first */
    kernel_list vague_names;
};

struct waste waste_of(const struct census *census);
void waste_free(struct waste *waste);
