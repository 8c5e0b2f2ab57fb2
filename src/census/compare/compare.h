/* What differs between two censuses. */
#pragma once

#include "census/census.h"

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
    uint64_t late;         /* of the new side's compiles */
    struct kernel *kernel; /* as the new side has it, if it does */
    const char *line;      /* that launched a new or gone kernel most often, where known */
    bool is_shown;         /* by the filter */
};

typedef VECTOR(struct change) change_list;

struct comparison {
    struct census *sides[SIDES];
    /* The largest change first. What is the same is left out, but for late compiles. */
    change_list kernels, groups, compiles;
    uint64_t kernels_by_status[STATUSES], late_compiles;
    text_list notes;
    struct index texts;
};

/* Both sides have the same grouping and scope, and outlive the comparison. */
struct comparison compare(struct census *old, struct census *new);
/* `facts` is that side read again, with `keep_facts`. */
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
