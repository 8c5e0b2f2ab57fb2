/* Declares the whole report as one row, whose columns hold the other tables. */
#pragma once

#include "census/tables/document.h"

/* The one row of the first three is the census itself. */
extern const struct table report_table, totals_table, scope_table, process_table;

/* clang-format off */

/* The JSON of `kprof report` and of `kprof jit` starts with these. */
#define RUN_COLUMNS(X)                                                                             \
    DOCUMENT_COLUMNS(X)                                                                            \
    X(scope, NULL, OBJECT, IN_JSON, as_object(census), .table = &scope_table)                      \
    X(totals, NULL, OBJECT, IN_JSON, as_object(census),                                            \
      .table = &totals_table, .merge = MERGE_ROWS)                                                 \
    X(processes, NULL, LIST, IN_JSON, POINTERS(census->processes),                                 \
      .table = &process_table, .merge = MERGE_ROWS)

/* clang-format on */
