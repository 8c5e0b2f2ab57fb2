/* A run's counts, read again and again, and what each reading adds to the one before. */
#pragma once

#include "follow.h"
#include "jit.h"

struct pace {
    uint64_t launches;
    uint64_t gained;    /* in the last interval */
    bool is_unmeasured; /* some launches came to light that may be from before that */
};

struct row {
    struct pace pace;
    char *symbol, *label, *origin;
    bool is_shown;
    size_t position; /* among the counts of the trace that is being read, from 1 */
};

typedef VECTOR(struct row *) row_list;

struct watch {
    struct follower follower;
    const struct census_options *options;

    struct pace total;
    row_list rows;
    size_t processes, running;
    bool is_over;          /* it has traces, and none can change any more */
    uint64_t at_ns;        /* of the last reading, since the Unix epoch */
    uint64_t interval_ns;  /* since the one before; 0 when there was none */
    uint64_t cost_ns;      /* the processor time that it took */
    struct census details; /* names, compiles and notes; its counts may be older */
    entry_list compiles;   /* of those details, oldest first */

    /* Working state. */
    struct index row_of_symbol, file_of_path, source_of_identity;
    VECTOR(struct source *) sources;
    uint64_t readings, steady_ns, details_mark;
};

void watch_start(struct watch *watch, struct follower follower,
                 const struct census_options *options);
void watch_read(struct watch *watch);
/* Starts over with a newer run, if the folder of runs has one. */
void watch_move_on(struct watch *watch);
void watch_free(struct watch *watch);

/* On the steady clock: after `interval_ns`, or later where readings cost much. */
uint64_t watch_next_due(const struct watch *watch, uint64_t interval_ns);
uint64_t steady_now_ns(void);

/* Launches a second; false when not measured. */
bool watch_rate(const struct watch *watch, const struct pace *pace, double *rate);
