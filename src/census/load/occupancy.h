/* Computes a kernel's theoretical occupancy: how much of an SM its blocks can fill at a time. */
#pragma once

#include "trace/format.h"

/* What keeps one more block off an SM. If several do, the first of them in this list is named. */
enum occupancy_limit {
    OCCUPANCY_NO_LIMIT,      /* the SM is full, or the occupancy is unknown */
    OCCUPANCY_BLOCK_SIZE,    /* the SM has threads left, but too few for a whole block */
    OCCUPANCY_BLOCKS_PER_SM, /* the blocks are so small that the SM runs out of block slots */
    OCCUPANCY_REGISTERS,
    OCCUPANCY_SHARED_MEMORY,
};

struct occupancy {
    uint32_t blocks; /* on one SM at a time; 0 when the occupancy is unknown */
    double fraction; /* of the warps that an SM can hold */
    enum occupancy_limit limit;
};

/* Takes any values, since they come from a file. The result is unknown if `sm` or `kernel` is NULL,
 * if we do not know the GPU's architecture, or if not even one block fits. */
struct occupancy occupancy_of(const struct trace_sm_limits *sm,
                              const struct trace_resources *kernel, uint64_t block_threads,
                              uint32_t dynamic_shared_bytes);

/* NULL for OCCUPANCY_NO_LIMIT. */
const char *occupancy_limit_name(enum occupancy_limit limit);
