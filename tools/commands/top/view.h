/* Declares what `kprof top` shows, on the full screen and as plain text or JSON. */
#pragma once

#include "commands/query.h"
#include "commands/top/watch.h"

#define ROW_ORDERS "time|rate|launches|name|origin"

enum row_order {
    ROWS_BY_TIME, /* and by rate where there is none */
    ROWS_BY_RATE,
    ROWS_BY_LAUNCHES,
    ROWS_BY_NAME,
    ROWS_BY_ORIGIN
};

struct top_options {
    struct query query;
    enum row_order order;
    uint64_t interval_ns;
};

/* Returns the rows that --filter lets through. The caller frees the list's items. */
watched_list sorted_rows(const struct watch *watch, enum row_order order);

/* Both malloc'd. */
char *run_line(const struct watch *watch);
char *totals_line(const struct watch *watch);
/* Malloc'd, or NULL if no process has faulted or run out of memory. */
char *crash_line(const struct watch *watch);

/* The context of their view is the watch. */
extern const struct table rate_table, recent_compile_table, reading_table;

/* The one row of `reading_table`, which is a line of JSON. */
struct reading {
    watched_list kernels;
    struct code_lists new_code;
};
