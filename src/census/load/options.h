/* The options that decide what a census counts, keeps and shows. */
#pragma once

#include "base/text.h"

/* In the order of the words of --sort. */
enum sort_order {
    ORDER_DEFAULT, /* GPU time if it was measured, else launches */
    ORDER_LAUNCHES,
    ORDER_NAME,
    ORDER_ORIGIN,
    ORDER_GPU_TIME,
    ORDER_HOST_TIME,
    ORDER_IDLE_TIME,
};

/* In nanoseconds since the Unix epoch. */
struct stretch {
    uint64_t from_ns, to_ns;
};

/* A stretch that is all zero includes every time. */
static inline bool stretch_includes(struct stretch stretch, uint64_t ns)
{
    return !stretch.to_ns || (ns >= stretch.from_ns && ns < stretch.to_ns);
}

struct origin_rule {
    const char *pattern, *origin;
};

struct census_options {
    const struct dimension *by; /* NULL without --by */
    enum sort_order order;
    const char *filter;        /* hides rows, and leaves the totals whole */
    const char *phase, *range; /* globs; what happened outside them is not counted at all */
    struct stretch stretch;    /* the same; all zero for the whole run */
    VECTOR(struct origin_rule) origin_rules;
    VECTOR(const char *) own_packages;
    bool leaves_out_autotuning;
    bool has_late_after;
    uint64_t late_after_ns; /* since the first process started */

    /* These take time or memory, so a command asks only for those that it needs. */
    bool keep_sources, keep_ranks, keep_facts, keep_history;
    bool keep_holders;        /* of memory */
    bool keep_last_calls;     /* and the unfinished launches of a process that is blocked */
    bool skips_counts;        /* no launches, operations, loads or times are added up */
    bool history_is_optional; /* a trace without one is still exact, and gets no note */
    size_t most_intervals;    /* of the history; 0 for all */
    bool pool_facts;          /* facts are added up over processes, threads, streams and grids */
    bool keep_callers;        /* of compiles and loads, which may need debug information */
    bool merge_loads;         /* equal loads are kept once, so they cannot be listed one by one */
};

/* Whether only some of the launches in a stretch of time count. */
static inline bool counts_only_some(const struct census_options *options)
{
    return options->phase || options->range || options->leaves_out_autotuning;
}
