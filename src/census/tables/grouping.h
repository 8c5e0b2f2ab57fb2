/* Adds each activity of a trace to its group of --by, and to its fact. */
#pragma once

#include "census/load/trace.h"
#include "census/tables/dimensions.h"

/* What one kernel or operation did, in one group of every dimension. The exports are made of these.
 */
struct fact {
    const struct process *process;
    const struct kernel *kernel;               /* NULL for an operation */
    const struct group *keys[DIMENSION_COUNT]; /* NULL where a dimension does not apply */
    uint64_t operation;
    uint64_t launches, from_graphs;
    struct gpu_time gpu;
    struct amounts amounts;
};

/* census_add_trace, with the grouping that the census's options ask for. */
struct trace_error grouping_add_trace(struct census *census, const char *path);
/* Call this after census_identify_kernels. */
void grouping_finish(struct census *census);
