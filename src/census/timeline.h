/* A finished census's events, read from its traces one trace at a time. */
#pragma once

#include "census/census.h"

enum moment_kind {
    MOMENT_LAUNCH,
    MOMENT_REPLAY,
    MOMENT_RANGE,
    MOMENT_MARK,
    MOMENT_OPERATION,
    MOMENT_CALL,
    MOMENT_KERNEL
};

/* What many moments have in common. It lasts as long as its process is visited. */
struct subject {
    enum moment_kind kind;
    bool is_hidden; /* by the filter, and so never visited */
    const char *name;
    const struct kernel *kernel; /* or NULL */
    void *memo;                  /* the visitor's own; freed with it */
};

struct moment {
    struct subject *subject;
    int64_t start_ns;    /* since the run's start */
    int64_t duration_ns; /* -1 for a mark, or a range that never ended */
    /* On the host: each thread's moments come in order of their start. */
    uint32_t tid, id;
    const char *thread_name;
    /* On the GPU: these come after the host's, in order of their start. */
    uint32_t device, stream;
    const struct moment *launch; /* the host's call; NULL when it is not in the timeline */
};

struct timeline_visitor {
    void (*moment)(void *data, const struct moment *moment);
    void (*progress)(void *data, double done); /* of this process, from 0 to 1 */
    void *data;
};

/* Under a filter it leaves out operations, other kernels, and the replays that run only those.
 * NULL on success; else why the trace could not be read again. */
const char *timeline_visit(struct census *census, struct process *process,
                           const struct timeline_visitor *visitor);
const char *moment_kind_name(enum moment_kind kind);
