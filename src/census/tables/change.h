/* Decides whether a count or a GPU time has changed between the two sides of `kprof diff`. */
#pragma once

#include "census/load/model.h"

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

/* One count or time on both sides. OLD's is scaled, if the sides are stretches of time. */
struct measure {
    uint64_t sides[SIDES];
    uint64_t error; /* of the difference */
    int64_t growth; /* 0 if the difference is within the error, or is not known */
    bool is_known;  /* the sides can be compared */
};

/* What one side has of a kernel, a group, some compiled code, or the whole run. */
struct figures {
    uint64_t count, timed, gpu_ns, gpu_error_ns, syncs, memcpys;
};

/* What all rows of one table have in common. */
struct basis {
    double scale; /* NEW's length over OLD's, or 1 */
    bool has_time, has_operations;
    bool mixes_sources; /* one side is sampled, and the other has CUPTI's times */
};

/* A kernel, a graph, a group, some compiled code or the whole run, on both sides. */
struct change {
    const char *name;
    struct measure count; /* of launches or compiles */
    struct measure time, syncs, memcpys;
    struct measure memory;                            /* the peak; only the whole run has one */
    struct figures figures[SIDES];                    /* not scaled */
    const struct trace_launch_config *configs[SIDES]; /* a kernel's most launched; may be NULL */
    uint64_t late;               /* how many of the new side's compiles or loads were late */
    const struct kernel *kernel; /* from the new side, if that has it */
    const char *line; /* where a new or gone kernel was launched most, or a late compile was */
    bool is_nested;   /* a late compile that only follows from a torch.compile */
    bool is_shown;    /* by --filter */
};

typedef VECTOR(struct change) change_list;

struct change change_of(const struct basis *basis, struct figures old, struct figures new);
/* Whether anything in it has changed enough for a row. */
bool change_is_listed(const struct change *change);
/* For qsort: the largest change of time first, and then that of the count. */
int change_order(const void *left, const void *right);

enum status change_status(const struct change *change);
/* 1 if it got slower and -1 if faster. 0 if its time is the same, or changed mostly by its count.
 */
int change_of_pace(const struct change *change);
const char *status_name(enum status status);

static inline const char *side_name(enum side side)
{
    return side == OLD ? "OLD" : "NEW";
}
