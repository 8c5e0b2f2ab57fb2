/* Identifies the job that this process belongs to, if a launcher started it. */
#pragma once

#include "trace/format.h"

#include <stdbool.h>
#include <stddef.h>

/* Writes a name that is the same on all ranks of the job. Returns false outside a job. `argv` is
 * the program's command line, or NULL. */
bool job_name(char *name, size_t size, char **argv);
struct trace_rank job_rank(void);
/* The rank of a process whose `node` and `local` are known, or -1 if it is too large. */
int job_rank_on_node(struct trace_rank place, int64_t per_node);

static inline bool job_rank_needs_node_size(struct trace_rank place)
{
    return place.rank < 0 && place.node > 0 && place.local >= 0;
}
