/* Declares the tables about work on the CPU: memcpys, syncs and other operations, and library
 * calls. */
#pragma once

#include "census/tables/table.h"

extern const struct table operation_table, gpu_memcpy_table, call_table;
/* Their rows are struct amounts. Frees and syncs have no bytes. */
extern const struct table amounts_table, byteless_amounts_table;

/* clang-format off */

/* One object for each class of operation. `work` is an array of struct amounts. */
#define WORK_COLUMNS(X, work, is_measured, how)                                                    \
    WORK_COLUMN(X, copies, (work)[WORK_MEMCPYS], is_measured, amounts_table, how)                  \
    WORK_COLUMN(X, memsets, (work)[WORK_MEMSETS], is_measured, amounts_table, how)                 \
    WORK_COLUMN(X, allocations, (work)[WORK_ALLOCATIONS], is_measured, amounts_table, how)         \
    WORK_COLUMN(X, frees, (work)[WORK_FREES], is_measured, byteless_amounts_table, how)            \
    WORK_COLUMN(X, waits, (work)[WORK_SYNCS], is_measured, byteless_amounts_table, how)
#define WORK_COLUMN(X, key, amounts, is_measured, rows, how)                                       \
    X(key, NULL, OBJECT, IN_JSON, known_if(is_measured, as_object(&(amounts))),                    \
      .table = &(rows), .merge = (how), .can_be_null = true)

#define AMOUNT_COLUMNS(X, amounts, has_bytes)                                                      \
    X(count, "CALLS", COUNT, IN_ALL, FIELD((amounts).count), .merge = MERGE_SUM,                   \
      .metric = "operations", .help = "Memcpys, memsets, allocations, frees and syncs.")           \
    X(bytes, "BYTES", BYTES, IN_ALL, known_if(has_bytes, FIELD((amounts).bytes)),                  \
      .merge = MERGE_SUM, .can_be_null = true,                                                     \
      .metric = "operation_bytes", .help = "Bytes copied, set or allocated.")                      \
    X(host_ns, "HOST TIME", NS, IN_ALL, FIELD((amounts).host_ns), .merge = MERGE_ROUNDED_SUM,      \
      .metric = "operation_host_seconds", .help = "Time that the CPU spent in these calls.")

/* `counts` is a struct call_counts. Its time is shown only where `is_used`. */
#define CALL_COUNT_COLUMNS(X, counts, is_used)                                                     \
    X(count, "CALLS", COUNT, IN_JSON | IN_SQLITE, FIELD((counts).count), .merge = MERGE_SUM,       \
      .metric = "calls", .help = "The program's own calls into wrapped libraries.")                \
    X(failed, NULL, COUNT, IN_JSON | IN_SQLITE, FIELD((counts).failed), .merge = MERGE_SUM,        \
      .metric = "failed_calls", .help = "Those that returned an error.")                           \
    X(host_ns, "HOST TIME", NS, IN_JSON | IN_SQLITE, known_if(is_used, FIELD((counts).host_ns)),   \
      .merge = MERGE_ROUNDED_SUM,                                                                  \
      .metric = "call_host_seconds", .help = "Time that the CPU spent in them.")                   \
    X(launches, NULL, COUNT, IN_JSON | IN_SQLITE, FIELD((counts).launches), .merge = MERGE_SUM)

/* clang-format on */
