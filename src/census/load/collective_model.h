/* What the traces say about NCCL's communicators and collectives. */
#pragma once

#include "base/vector.h"

#include <stdint.h>

struct process;

typedef VECTOR(struct process *) process_list;

/* One collective that a rank issued. The texts are NULL if they are unknown. */
struct collective {
    const char *name, *line;
    uint64_t bytes, at_ns;
};

/* The first remembered number at which a rank that is behind and one that is ahead disagree. */
struct mismatch {
    uint64_t number;                 /* counted from 0 */
    struct collective behind, ahead; /* their names are NULL if there is no such number */
    bool is_skip; /* the first is what the rank ahead issued next, so the second was left out */
};

/* A communicator on which some ranks have issued fewer collectives than others. */
struct lag {
    uint64_t communicator;
    process_list behind, ahead; /* the first have the lowest count, and the second a higher one */
    uint64_t issued;            /* by those that are behind */
    /* The next collective, which those ahead wait in. The texts are NULL if they are unknown. */
    const char *name, *line;
    uint64_t bytes, since_ns; /* the time is when the first rank issued it, or no earlier */

    int size;             /* of the communicator, with ranks that have no trace; -1 if unknown */
    uint64_t most_issued; /* by any rank */
    uint64_t latest_ns;   /* when any of its ranks last issued a collective */
    bool has_ended;       /* all its ranks have destroyed or aborted it */
    /* All ranks have the same count, but the last collective of those in `behind` differs from that
     * of the largest group, which `name` describes. `issued` leaves that last one out. */
    bool is_level;
    struct mismatch mismatch;
};

/* All calls of one NCCL function on one communicator, added up over its ranks. */
struct collective_total {
    uint64_t communicator; /* 0 for those that are unknown or had no room in the trace */
    const char *name;
    int size; /* 0 if unknown */
    uint64_t processes, count, bytes;
};

/* One process's end of a communicator. */
struct communicator_member {
    struct process *process;
    uint64_t id, issued;
    int rank, size; /* -1 if unknown */
    bool has_ended;
    VECTOR(struct collective) recent; /* its last collectives, in order */
};

struct collectives {
    VECTOR(struct lag) lags;                    /* the oldest first */
    VECTOR(struct collective_total) totals;     /* the most bytes first */
    VECTOR(struct communicator_member) members; /* only until the lags are found */
};

void collectives_free(struct collectives *collectives);
