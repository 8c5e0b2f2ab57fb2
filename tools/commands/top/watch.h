/* Reads a run's counts again and again, and finds what each reading adds to the one before. */
#pragma once

#include "census/tables/code_tables.h"
#include "commands/top/follow.h"

struct pace {
    uint64_t launches;
    uint64_t new_launches; /* in the last interval */
    bool rate_is_unknown;  /* some of the gain may be older than that interval */
};

struct row {
    struct pace pace;
    char *symbol, *label, *origin;
    bool is_shown;
    struct gpu_time gpu;  /* in the watch's `timed` stretch */
    struct kernel kernel; /* a copy, of which only the resources and `is_graph` are valid */
};

typedef VECTOR(struct row *) watched_list;

struct watch {
    struct follower follower;
    const struct census_options *options;

    struct pace total;
    watched_list rows;
    size_t graphs;        /* how many of the rows are graphs that are timed as a whole */
    struct stretch timed; /* the last whole seconds; all zero if they have no GPU time */
    struct gpu_time gpu;  /* in that stretch, as `time` is */
    struct wall_time time;
    size_t processes, running;
    bool is_over;             /* it has traces, and none can change any more */
    uint64_t at_ns;           /* of the last reading, since the Unix epoch */
    uint64_t interval_ns;     /* since the one before; 0 when there was none */
    uint64_t reading_ns;      /* the CPU time that it took */
    struct census details;    /* names, compiles and notes; its counts may be older */
    code_event_list compiles; /* of those details, oldest first */

    /* Working state. */
    struct index row_of_symbol, file_of_path, source_of_identity;
    VECTOR(struct source *) sources;
    uint64_t readings, steady_ns, details_fingerprint;
};

void watch_start(struct watch *watch, struct follower follower,
                 const struct census_options *options);
void watch_read(struct watch *watch);
/* Starts over with a newer run, if the folder of runs has one. */
void watch_move_on(struct watch *watch);
void watch_free(struct watch *watch);

/* When to read next, on the steady clock: after `interval_ns`, or later if readings are slow. */
uint64_t watch_next_due(const struct watch *watch, uint64_t interval_ns);
uint64_t steady_now_ns(void);

/* Launches per second, or NAN if that was not measured. */
double watch_rate(const struct watch *watch, const struct pace *pace);
