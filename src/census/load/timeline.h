/* Walks through the timeline of a process: its launches, ranges, operations and GPU kernels. */
#pragma once

#include "census/load/model.h"

enum event_kind {
    EVENT_LAUNCH,
    EVENT_REPLAY,
    EVENT_RANGE,
    EVENT_MARK,
    EVENT_OPERATION,
    EVENT_CALL,
    EVENT_KERNEL
};

/* The kernel, range or call that many events are about. It is freed after its process's visit. */
struct event_subject {
    enum event_kind kind;
    bool is_hidden; /* by the filter, and so never visited */
    const char *name;
    const struct kernel *kernel; /* or NULL */
    void *memo;                  /* the visitor's own; freed with it */
};

struct timeline_event {
    struct event_subject *subject;
    int64_t start_ns;    /* since the run's start */
    int64_t duration_ns; /* -1 for a mark, or a range that never ended */
    /* These are for events on the CPU, which come in order of start for each thread. */
    uint32_t tid, id;
    const char *thread_name;
    /* These are for events on the GPU, which come after the CPU's, in order of start. */
    uint32_t device, stream;
    const struct timeline_event *launch; /* the CPU's call; NULL when it is not in the timeline */
};

struct timeline_visitor {
    void (*event)(void *data, const struct timeline_event *event);
    void (*progress)(void *data, double done); /* of this process, from 0 to 1 */
    void *data;
};

/* Reads the trace again. With --filter it skips operations, other kernels, and graph launches that
 * run only other kernels. With --last it skips what is outside the stretch. Returns NULL, or why
 * the trace cannot be read. */
const char *timeline_visit(struct census *census, struct process *process,
                           const struct timeline_visitor *visitor);
const char *event_kind_name(enum event_kind kind);
