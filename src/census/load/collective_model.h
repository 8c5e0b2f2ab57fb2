/* What the traces say about NCCL's communicators and collectives. */
#pragma once

#include "base/vector.h"

#include <stdint.h>

struct process;

typedef VECTOR(struct process *) process_list;

/* A communicator on which some ranks have issued fewer collectives than others. */
struct lag {
    uint64_t communicator;
    process_list behind, ahead; /* the first have the lowest count, and the second a higher one */
    uint64_t issued;            /* by those that are behind */
    /* The next collective, which those ahead wait in. The texts are NULL if they are unknown. */
    const char *name, *line;
    uint64_t bytes, since_ns; /* the time is when the first rank issued it, or no earlier */
};

struct collectives {
    VECTOR(struct lag) lags; /* the oldest first */
};

void collectives_free(struct collectives *collectives);
