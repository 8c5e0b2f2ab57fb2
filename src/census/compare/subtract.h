/* --since: what a run did after an earlier census of it. */
#pragma once

#include "census/census.h"

/* X(field): the totals that only ever grow. */
#define GROWING_TOTALS(X) \
    X(launches)           \
    X(from_graphs)        \
    X(graph_launches)     \
    X(captured)           \
    X(refused)            \
    X(unbalanced_pops)    \
    X(compiles)           \
    X(failed_compiles)    \
    X(compile_ns)         \
    X(links)              \
    X(link_ns)            \
    X(loads)              \
    X(failed_loads)       \
    X(load_ns)            \
    X(ptx_loads)          \
    X(ptx_load_ns)        \
    X(unloads)

/* How many of the processes of `a` are in `b` too. */
size_t processes_in_common(const struct census *a, const struct census *b);

/* Both have the same grouping and scope. NULL on success; else the name of something that `earlier`
 * has more of, and `census` is then of no use. */
const char *census_subtract(struct census *census, struct census *earlier, const char *path);
