/* What a trace says about a process's last moment: its fault, and the calls that it was in. */
#pragma once

#include "base/vector.h"
#include "trace/format.h"

struct kernel;

/* Where in the program a call was made. Both texts are NULL if they are unknown. */
struct site {
    const char *line, *range;
    bool is_first_line; /* the line is that of the first such launch, and may not be this one's */
};

/* A CUDA call of one thread. `name` is NULL for none. */
struct thread_call {
    const char *name, *thread_name;
    uint32_t tid;
    struct site site;
    const struct kernel *kernel; /* of a launch, or NULL */
    uint64_t at_ns;              /* when it began, or for a finished call when it returned */
    uint64_t ns;                 /* from then to now or to the process's end; or COUNT_UNKNOWN */
    uint64_t longest_sync_ns;    /* of a blocked thread, before this call */
};

struct suspect_launch {
    struct trace_launch_config config;
    struct site site;
    bool from_graph;
};

/* A kernel with launches that no sync has shown to be finished. */
struct suspect {
    const struct kernel *kernel;
    VECTOR(struct suspect_launch) launches; /* the distinct ones, with the last at the end */
    uint64_t at_ns;                         /* of the last; 0 if it is unknown */
};

/* The kernel that is known to have faulted. */
struct culprit {
    const struct kernel *kernel; /* NULL if none is known */
    /* The launches that it may have been; none if the trace has no such launch. */
    VECTOR(struct suspect_launch) launches;
};

/* X(id, its name in JSON). The most urgent is first. Only a story is ever BEHIND. */
#define PROCESS_STATES(X)             \
    X(FAULTED, "faulted")             \
    X(OUT_OF_MEMORY, "out of memory") \
    X(BEHIND, "behind")               \
    X(BLOCKED, "blocked")             \
    X(KILLED, "killed")               \
    X(FAILED, "failed") X(IDLE, "idle") X(UNRECORDED, "not recorded") X(HEALTHY, "healthy")

enum process_state {
#define X(id, name) STATE_##id,
    PROCESS_STATES(X)
#undef X
};

enum {
    UNKNOWN_FAULT = 999 /* CUDA_ERROR_UNKNOWN, for a dump that names no error */
};

struct last_state {
    bool is_recorded; /* kprof 0.1.0 recorded none of this */
    bool has_paused;  /* so some launches were not seen */
    enum process_state state;
    int error;                   /* the CUresult of the first fault, or 0 */
    struct thread_call surfaced; /* the call that returned it */
    struct culprit culprit;
    VECTOR(struct suspect) suspects;          /* of a process in trouble; the last is last */
    VECTOR(struct thread_call) blocked;       /* the longest first */
    struct thread_call last_call;             /* the last one that returned */
    uint64_t first_launch_ns, last_launch_ns; /* 0 for none */
    uint64_t seen_ns;        /* now if it is running, or else when it ended; 0 if that is unknown */
    unsigned signal;         /* that ended it, or 0 if none is known */
    const char *absent_dump; /* the name that its GPU core dump would have, if there is none */
    const char *dump_problem; /* why its GPU core dump is missing or incomplete, or NULL */
};
