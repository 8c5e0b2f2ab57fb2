/* Finds what differs between the censuses of two runs, for `kprof diff`. */
#pragma once

#include "census/tables/table.h"

enum side {
    OLD,
    NEW,
    SIDES
};

enum status {
    STATUS_NEW,
    STATUS_GONE,
    STATUS_MORE,
    STATUS_FEWER,
    STATUS_SAME,
    STATUSES
};

/* The launches of a kernel or group, or the compiles of some code, on both sides. */
struct change {
    const char *name;
    uint64_t counts[SIDES];
    uint64_t late;               /* how many of the new side's compiles were late */
    const struct kernel *kernel; /* from the new side, if that has it */
    const char *line;            /* where a new or gone kernel was launched most, if known */
    bool is_shown;               /* by --filter */
};

/* A kernel that both sides launch has another value in one of the RESOURCE_COLUMNS. */
struct resource_change {
    struct change of_kernel;
    const struct column *column;
    struct value values[SIDES];
};

typedef VECTOR(struct change) change_list;

struct comparison {
    struct census *sides[SIDES];
    /* The largest change is first. What is the same is left out, except for late compiles. */
    change_list kernels, groups, compiles;
    VECTOR(struct resource_change) resources; /* in the order of the new side's kernels */
    uint64_t kernels_by_status[STATUSES], late_compiles;
    text_list notes;
    struct index texts;
};

/* Both sides have the same grouping and scope, and must outlive the comparison. */
struct comparison compare(struct census *old, struct census *new);
/* Fills in `line`. `facts` is that side, read again with `keep_facts`. */
void comparison_add_lines(struct comparison *comparison, enum side side,
                          const struct census *facts);
void comparison_free(struct comparison *comparison);

enum status change_status(const struct change *change);
const char *status_name(enum status status);

static inline int64_t growth_of(const uint64_t counts[SIDES])
{
    return (int64_t)counts[NEW] - (int64_t)counts[OLD];
}

static inline const char *side_name(enum side side)
{
    return side == OLD ? "OLD" : "NEW";
}
