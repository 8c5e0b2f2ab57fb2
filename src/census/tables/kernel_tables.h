/* Declares the tables about kernels, and the columns that other tables share with them. */
#pragma once

#include "census/tables/table.h"

extern const struct table kernel_table, graph_table, captured_table, failed_launch_table,
    symbol_table;

/* clang-format off */

/* What a kernel's code needs from the GPU. Every format, the page, `diff` and `top` show these. */
#define RESOURCE_COLUMNS(X, kernel)                                                                \
    X(registers, "REGS", COUNT, IN_ALL, FIELD((kernel)->resources.registers),                      \
      .merge = MERGE_SAME, .is_detail = true,                                                      \
      .metric = "kernel_registers", .help = "Registers per thread")                                \
    X(local_bytes, "LOCAL", BYTES, IN_ALL,                                                         \
      blank_zero(FIELD((kernel)->resources.local_bytes), view), .merge = MERGE_SAME,               \
      .metric = "kernel_local_bytes", .help = "Local memory per thread")                           \
    X(static_shared_bytes, "SHARED", BYTES, IN_ALL,                                                \
      blank_zero(FIELD((kernel)->resources.static_shared_bytes), view),                            \
      .merge = MERGE_SAME, .is_detail = true,                                                      \
      .metric = "kernel_static_shared_bytes", .help = "Static shared memory per block")            \
    X(occupancy, "OCCUPANCY", FRACTION, IN_ALL, FIELD((kernel)->occupancy),                        \
      .merge = MERGE_SAME, .is_detail = true,                                                      \
      .metric = "kernel_occupancy_ratio", .help = "Theoretical occupancy")                         \
    X(occupancy_limit, "LIMITED BY", WORDS, IN_ALL, FIELD((kernel)->occupancy_limit),              \
      .merge = MERGE_SAME, .is_detail = true, .help = "Occupancy limited by")

/* The mean, shortest and longest GPU time. Keys start with `prefix`, and headings with `title`.
 * A table that needs no title has few other columns, so there the mean is not a detail. */
#define GPU_SPREAD_COLUMNS(X, prefix, title, formats, gpu)                                         \
    X(prefix##gpu_mean_ns, title "MEAN", NS, formats,                                              \
      (gpu).count ? as_count((gpu).total_ns / (gpu).count) : NO_VALUE,                             \
      .is_detail = sizeof(title) > 1)                                                              \
    X(prefix##gpu_min_ns, title "MIN", NS, formats,                                                \
      known_if(has_extremes(&(gpu), census), as_count((gpu).min_ns)), .is_detail = true)           \
    X(prefix##gpu_max_ns, title "MAX", NS, formats,                                                \
      known_if(has_extremes(&(gpu), census), as_count((gpu).max_ns)), .is_detail = true)           \
    X(prefix##timed_launches, "TIMED", COUNT, formats, as_count((gpu).count))

/* The error of a sampled time, and how many launches were timed for it. */
#define GPU_ERROR_COLUMNS(X, prefix, formats, gpu, ...)                                            \
    X(prefix##gpu_error_ns, "ERROR", NS, formats, unless_zero(gpu_time_error(&(gpu))),             \
      __VA_ARGS__)                                                                                 \
    X(prefix##gpu_samples, NULL, COUNT, formats,                                                   \
      known_if(gpu_time_error(&(gpu)), as_count((gpu).samples)))

/* For people, a table has one SHARE: beside the measure that its rows are sorted by. */
#define SHARE_COLUMN(X, key, is_shown, part, whole)                                                \
    X(key, "SHARE", FRACTION, IN_LAYOUT, known_if(part, as_real(fraction_of(part, whole))),        \
      .when = (is_shown))

/* clang-format on */

static inline bool shares_idle(const struct view *view)
{
    return is_for_people(view) && view->census->options.order == ORDER_IDLE_TIME &&
           view->census->gpu.idle_ns;
}

/* With no idle time, --sort idle sorts by GPU time. */
static inline bool shares_gpu_time(const struct view *view)
{
    enum sort_order order = view->census->options.order;
    return is_for_people(view) && view->census->gpu.count && !shares_idle(view) &&
           (order == ORDER_GPU_TIME || order == ORDER_IDLE_TIME);
}

/* The shortest and longest time are kept only for the whole run. */
static inline bool has_extremes(const struct gpu_time *gpu, const struct census *census)
{
    return gpu->count && !census->options.stretch.to_ns;
}

static inline struct value idle_time(const struct gpu_time *gpu, const struct census *census)
{
    return known_if(census->gpu.idle_ns || census->time.busy_ns != COUNT_UNKNOWN,
                    as_count(gpu->idle_ns));
}

/* The GPU time of some launches. It is a lower bound if not all of them were timed. */
static inline struct value gpu_total(const struct gpu_time *gpu, uint64_t launches)
{
    struct value value = known_if(gpu->count || gpu->total_ns, as_count(gpu->total_ns));
    value.is_lower_bound = gpu->count < launches;
    return value;
}

/* People find a few large numbers more easily in a column with no zeros. */
static inline struct value blank_zero(struct value value, const struct view *view)
{
    return known_if(value.number || !is_for_people(view), value);
}
