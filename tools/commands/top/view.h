/* What the screen and the snapshots both show of a watched run. */
#pragma once

#include "sheet.h"
#include "watch.h"

#define ROW_ORDERS "rate|launches|name|origin"

enum row_order {
    ROWS_BY_RATE,
    ROWS_BY_LAUNCHES,
    ROWS_BY_NAME,
    ROWS_BY_ORIGIN
};

struct view {
    struct query query;
    enum row_order order;
    uint64_t interval_ns;
};

/* Those that the filter lets through. The caller frees the list's items. */
row_list sorted_rows(const struct watch *watch, enum row_order order);

/* Both malloc'd. */
char *run_line(const struct watch *watch);
char *totals_line(const struct watch *watch);

/* Of `count` items from `first` on. */
struct sheet kernel_sheet(const struct watch *watch, const row_list *rows, size_t first,
                          size_t count);
struct sheet compile_sheet(const entry_list *compiles, size_t first, size_t count);
