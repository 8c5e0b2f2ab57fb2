/* Finds each GPU's busy time and idle gaps from kernels that CUPTI reports in any order. */
#pragma once

#include "trace/format.h"

#include <stdbool.h>

struct kernel_run {
    uint64_t start_ns, end_ns;
    int32_t device;
    trace_ref cell, context; /* of its launch; both may be 0 */
    bool is_ignored;         /* it was launched during a pause */
};

/* Needs the lock. */
void idle_gaps_add(struct kernel_run run);
/* Adds the gaps that ended before that time to their launches. Call it without the lock. */
void idle_gaps_publish(uint64_t before_ns);
