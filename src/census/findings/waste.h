/* Adds up the compiles and loads that were not needed, and finds kernel names that say nothing. */
#pragma once

#include "census/load/model.h"

struct event_total {
    uint64_t count, ns;
};

struct waste {
    struct event_total repeated, unused, kernelless, late_compiles, late_loads;
    kernel_list many_variants; /* most first */
    kernel_list vague_names;
};

struct waste waste_of(const struct census *census);
void waste_free(struct waste *waste);
