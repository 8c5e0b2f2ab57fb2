/* Defines the tables of `kprof history`. */
#include "census/tables/history_tables.h"

#include "base/clock.h"
#include "census/load/words.h"
#include "census/tables/kernel_tables.h"
#include "census/tables/report_table.h"

static uint64_t length_of(const struct interval *interval)
{
    return interval->time.to_ns - interval->time.from_ns;
}

/* Local time, with the date if the run has more than a day. */
static struct value clock_time(const struct interval *interval, const struct census *census)
{
    const interval_list *all = &census->intervals;
    bool is_long = all->items[all->count - 1]->time.to_ns - all->items[0]->time.from_ns >
                   SECOND_NS * 24 * 3600;
    return take_text(local_time_text(interval->time.from_ns, is_long));
}

/* An interval with launches and no time had no sampling on. */
static struct value gpu_ns_of(uint64_t gpu_ns, uint64_t launches, const struct census *census)
{
    return known_if(gpu_ns || (!launches && census->time.busy_ns != COUNT_UNKNOWN),
                    as_count(gpu_ns));
}

static struct value per_second(uint64_t count, const struct interval *interval)
{
    double rate = fraction_of(count, length_of(interval)) * (double)SECOND_NS;
    return known_if(count && rate < 1e18, rate < 10 ? (struct value){TYPE_REAL, true, .real = rate}
                                                    : as_count((uint64_t)fmin(rate + 0.5, 1e18)));
}

static struct value top_kernel(const struct interval *interval, const struct census *census)
{
    vector_each(row, &interval->kernels)
        if (census_shows(census, row->kernel))
            return as_text(row->kernel->label);
    return NO_VALUE;
}

DEFINE_ROW_TEST(is_shown, struct interval_kernel, census_shows(census, it->kernel))

/* clang-format off */

#define KERNEL_COLUMNS(X)                                                                          \
    X(symbol, NULL, NAME, IN_JSON, as_text(it->kernel->symbol))                                    \
    X(label, NULL, NAME, IN_JSON, as_text(it->kernel->label))                                      \
    X(launches, NULL, COUNT, IN_JSON, as_count(it->launches))                                      \
    X(gpu_ns, NULL, NS, IN_JSON, unless_zero(it->gpu_ns))
DEFINE_TABLE(interval_kernel_table, struct interval_kernel, KERNEL_COLUMNS, .is_listed = is_shown,
    .top_applies_to = IN_JSON);

/* Intervals differ in length, so people get rates. */
#define INTERVAL_COLUMNS(X)                                                                        \
    X(start, "FROM", FIGURE, IN_TEXT, clock_time(it, census))                                      \
    X(start_ns, NULL, NS, IN_JSON | IN_CSV, as_count(it->time.from_ns))                            \
    X(ns, "FOR", NS, IN_ALL, as_count(length_of(it)))                                              \
    X(launches, "LAUNCHES", COUNT, IN_ALL, as_count(it->launches))                                 \
    X(launch_rate, "LAUNCHES/S", COUNT, IN_TEXT, per_second(it->launches, it))                     \
    X(graph_launches, NULL, COUNT, IN_JSON | IN_CSV, as_count(it->graph_launches))                 \
    X(gpu_ns, "GPU TIME", NS, IN_ALL, gpu_ns_of(it->gpu_ns, it->launches, census))                 \
    X(gpu_share, "PER GPU", FRACTION, IN_TEXT,                                                     \
      known_if(it->gpu_ns && census->time.gpus,                                                    \
               as_real(fraction_of(it->gpu_ns, length_of(it)) / (double)census->time.gpus)))       \
    X(syncs, "SYNCS", COUNT, IN_ALL, blank_zero(as_count(it->work[WORK_SYNCS].count), view))       \
    X(sync_ns, "SYNC TIME", NS, IN_ALL, blank_zero(as_count(it->work[WORK_SYNCS].host_ns), view),  \
      .is_detail = true)                                                                           \
    X(memcpys, "MEMCPYS", COUNT, IN_ALL,                                                           \
      blank_zero(as_count(it->work[WORK_MEMCPYS].count), view))                                    \
    X(memcpy_bytes, "COPIED", BYTES, IN_ALL,                                                       \
      blank_zero(as_count(it->work[WORK_MEMCPYS].bytes), view), .is_detail = true)                 \
    X(compiles, "COMPILES", COUNT, IN_ALL, blank_zero(as_count(it->compiles), view))               \
    X(compile_ns, NULL, NS, IN_JSON | IN_CSV, as_count(it->compile_ns))                            \
    X(live_bytes, "MEMORY", BYTES, IN_ALL, blank_zero(as_count(it->live_bytes), view))             \
    X(top_kernel, "TOP KERNEL", NAME, IN_TEXT | IN_CSV, top_kernel(it, census))                    \
    X(kernels, NULL, LIST, IN_JSON, STRUCTS(it->kernels), .table = &interval_kernel_table)
DEFINE_TABLE(interval_table, struct interval, INTERVAL_COLUMNS);

#define HISTORY_COLUMNS(X)                                                                         \
    RUN_COLUMNS(X)                                                                                 \
    X(gpu_time_source, NULL, WORDS, IN_JSON, as_text(gpu_time_source(it)))                         \
    X(intervals, NULL, LIST, IN_JSON, POINTERS(it->intervals), .table = &interval_table)
DEFINE_TABLE(history_table, struct census, HISTORY_COLUMNS);
