/* Finds what differs between the censuses of two runs, for `kprof diff`. */
#pragma once

#include "census/tables/change.h"
#include "census/tables/table.h"

/* A kernel that both sides launch has another value in one of the RESOURCE_COLUMNS. */
struct resource_change {
    struct change of_kernel;
    const struct column *column;
    struct value values[SIDES];
};

/* Why the total GPU times of the sides may not be compared. */
enum time_fault {
    TIME_IS_SOUND,
    TIME_IS_MISSING,
    TIME_IS_PARTIAL,
    TIME_OF_GRAPHS_DIFFERS /* samples time a whole graph, and CUPTI only its kernels */
};

struct comparison {
    struct census *sides[SIDES];
    uint64_t lengths_ns[SIDES]; /* 0 unless both sides are stretches of time */
    struct basis basis;
    enum time_fault time_fault;
    enum side side_at_fault;
    struct change total;
    /* The largest change is first. What is the same is left out, except for late compiles.
     * `kernels` also has the graphs that were timed as a whole. */
    change_list kernels, groups, compiles;
    change_list late_loads;                   /* of NEW, unless it is a saved report */
    VECTOR(struct resource_change) resources; /* in the order of the new side's kernels */
    uint64_t kernels_by_status[STATUSES], late_compiles;
    uint64_t late_load_count;           /* COUNT_UNKNOWN if a saved report does not say */
    uint64_t late_loads_of_unseen_code; /* with no NVRTC compile, and not precompiled */
    text_list notes;
    struct index texts;
};

/* Both sides have the same grouping and scope, and must outlive the comparison. */
struct comparison compare(struct census *old, struct census *new);
/* Fills in `line`. `facts` is that side, read again with `keep_facts`. */
void comparison_add_lines(struct comparison *comparison, enum side side,
                          const struct census *facts);
/* Takes over the malloc'd `text`. */
void comparison_note(struct comparison *comparison, char *text);
void comparison_free(struct comparison *comparison);

/* When the first launch of a stretch's run was made, or the stretch's start if that is later. */
uint64_t start_of_work(const struct census *stretch);
