/* A dimension is one key of --by: a way to sort launches and operations into groups. */
#pragma once

#include "census/tables/group_tree.h"

enum dimension_trait {
    IS_TREE = 1 << 0,
    HAS_INSTANCES = 1 << 1, /* the trace counts how often each group was entered */
    NEEDS_STACKS = 1 << 2,
    ONLY_KERNELS = 1 << 3,   /* operations have no such key */
    IN_PROCESS = 1 << 4,     /* among several traces, the key starts with "pid N" */
    STARTS_WITH_ID = 1 << 5, /* the key's first word is a pid or tid */
    IN_POOLED_FACTS = 1 << 6,
};

/* Within a trace, activities that agree in this are in the same group. */
enum decided_by {
    THE_PROCESS,
    THE_CONFIG,
    THE_STREAM,
    THE_THREAD,
    THE_CONTEXT,
    THE_CONTEXT_AND_KERNEL
};

/* The activity whose group is wanted, and the list that gets new groups. */
struct placement {
    struct reader *reader;
    group_list *list;
    const struct activity *activity;
    bool is_inferred; /* a result: its stack is that of the thread that waited for it */
};

struct dimension {
    const char *name;
    /* A dimension has one of these. The first is known only after the last trace. */
    const char *(*key_of_variant)(const struct variant *variant);
    struct group *(*group_of)(struct placement *placement);
    enum decided_by decided_by;
    unsigned traits;
};

/* X(id, name, traits, other members of struct dimension) */
/* clang-format off */
#define DIMENSIONS(X)                                                                              \
    X(ORIGIN,   "origin",   ONLY_KERNELS, .key_of_variant = origin_key)                            \
    X(BUILT,    "built",    ONLY_KERNELS, .key_of_variant = built_key)                             \
    X(LIBRARY,  "library",  ONLY_KERNELS, .key_of_variant = library_key)                           \
    X(RANGE,    "range",    IS_TREE | HAS_INSTANCES | IN_POOLED_FACTS,                             \
                            .group_of = range_group, THE_CONTEXT)                                  \
    X(FUNCTION, "function", NEEDS_STACKS, .group_of = function_group, THE_CONTEXT_AND_KERNEL)      \
    X(LINE,     "line",     NEEDS_STACKS | IN_POOLED_FACTS,                                        \
                            .group_of = line_group, THE_CONTEXT_AND_KERNEL)                        \
    X(STACK,    "stack",    IS_TREE | NEEDS_STACKS | IN_POOLED_FACTS,                              \
                            .group_of = stack_group, THE_CONTEXT_AND_KERNEL)                       \
    X(CALL,     "call",     IS_TREE | HAS_INSTANCES | IN_POOLED_FACTS,                             \
                            .group_of = call_group, THE_CONTEXT)                                   \
    X(SHAPE,    "shape",    ONLY_KERNELS, .group_of = config_group, THE_CONFIG)                    \
    X(STREAM,   "stream",   ONLY_KERNELS | IN_PROCESS, .group_of = stream_group, THE_STREAM)       \
    X(THREAD,   "thread",   IN_PROCESS | STARTS_WITH_ID, .group_of = thread_group, THE_THREAD)     \
    X(DEVICE,   "device",   ONLY_KERNELS | IN_PROCESS, .group_of = device_group, THE_STREAM)       \
    X(PROCESS,  "process",  STARTS_WITH_ID, .group_of = process_group, THE_PROCESS)                \
    X(RANK,     "rank",     0, .group_of = rank_group, THE_PROCESS)                                \
    X(PHASE,    "phase",    0, .group_of = phase_group, THE_CONTEXT)                   \
    X(OP,       "op",       IS_TREE, .group_of = operator_group, THE_CONTEXT_AND_KERNEL)
/* clang-format on */

enum dimension_id {
#define X(id, ...) BY_##id,
    DIMENSIONS(X)
#undef X
    DIMENSION_COUNT
};

extern const struct dimension dimensions[DIMENSION_COUNT];

#define DIMENSION(id) (&dimensions[BY_##id])

/* Whether the census is grouped by a dimension that has the trait. */
static inline bool grouping_has(const struct census *census, enum dimension_trait trait)
{
    return census->options.by && census->options.by->traits & trait;
}

/* Malloc'd. */
char *group_key(const struct group *group, const struct dimension *dimension);
/* Returns the end of `key`, without the ids of processes and threads, which no other run repeats.
 */
const char *key_across_runs(const char *key, const struct dimension *dimension);
/* Malloc'd: the key that a group of the report of one process has once more processes join. */
char *key_among_several(const char *key, const struct dimension *dimension,
                        const struct process *process);

/* The group of the range, mark or library call whose instances the cell counts. NULL if the census
 * is grouped by something else. */
struct group *group_of_instances(struct reader *reader, const struct trace_cell *cell);
