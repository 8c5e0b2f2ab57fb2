/* The lookup tables that a census needs while it is being made. No output depends on them later. */
#pragma once

#include "base/text.h"

/* The launches that one load gave to a merged variant. */
struct merged_launches {
    const struct variant *variant;
    uint64_t loaded_at_ns, launches;
};

struct scratch {
    struct index kernel_of_symbol;
    struct index positions; /* see position_of */
    struct index seen;      /* a set, for whatever must be added only once */
    struct index owned;     /* malloc'd sources and resources, by their content */
    struct index places, objects;
    struct index folded_names; /* what each name that was folded became */
    struct index fused;        /* the operators in each compiled kernel, by its symbol */
    struct index shared_names; /* what each name becomes when all traces are folded together */
    struct index merged;       /* the first load or variant of each kind, with `merge_loads` */
    VECTOR(struct merged_launches) merged_launches;
    struct index children; /* groups, by list, parent and name */

    /* The traces that are being read, and their highest local rank plus one; 0 until needed. */
    char *const *paths;
    size_t path_count;
    int64_t ranks_per_node;
    VECTOR(struct interval *) intervals; /* all that were made; their addresses are keys */
    VECTOR(uint64_t) busy_of_gpu;
    uint64_t waited_ns; /* idle time, over all GPUs, in which the CPU waited for the GPU */

    uint64_t bytes_read, group_bytes;
    bool scope_is_unsure, groups_were_folded, lacks_wall_time, lacks_busy_time;
};
