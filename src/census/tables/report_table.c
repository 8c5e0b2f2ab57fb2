/* Defines the whole report as one row, whose columns hold the other tables. */
#include "census/tables/report_table.h"

#include "census/load/words.h"
#include "census/tables/code_tables.h"
#include "census/tables/collective_tables.h"
#include "census/tables/dimensions.h"
#include "census/tables/finding_table.h"
#include "census/tables/group_tables.h"
#include "census/tables/host_tables.h"
#include "census/tables/kernel_tables.h"
#include "census/tables/memory_tables.h"
#include "census/tables/why_tables.h"

/* The user's own text need not be valid UTF-8. */
static struct value as_option(const char *text)
{
    return take_text(text ? text_valid(text) : NULL);
}

/* After --since, the loads that are left are the last ones. */
static struct value late_loads(const struct census *census)
{
    const struct totals *totals = &census->totals;
    return known_if(
        census->late_is_defined,
        as_count(totals->late_loads < totals->loads ? totals->late_loads : totals->loads));
}

DEFINE_VIEW_TEST(is_grouped, census->options.by)
DEFINE_VIEW_TEST(is_by_range, census->options.by == DIMENSION(RANGE))
DEFINE_VIEW_TEST(is_stretch, census->options.stretch.to_ns)
DEFINE_VIEW_TEST(leaves_out_autotuning, census->options.leaves_out_autotuning)
DEFINE_VIEW_TEST(timed_memcpys, census->has_gpu_memcpys && !census->since)
DEFINE_VIEW_TEST(is_by_rank, census->options.by == DIMENSION(RANK))

static bool cupti_ran(const struct census *census)
{
    return (census->gpu.count && !gpu_time_error(&census->gpu) && !census->options.stretch.to_ns) ||
           census->missing.unfinished || census->missing.cupti_missing;
}

/* clang-format off */

#define SCOPE_COLUMNS(X)                                                                           \
    X(phase, NULL, WORDS, IN_JSON, as_option(it->options.phase))                                   \
    X(range, NULL, WORDS, IN_JSON, as_option(it->options.range))                                   \
    X(from_ns, NULL, NS, IN_JSON, unless_zero(it->options.stretch.from_ns), .when = is_stretch)    \
    X(to_ns, NULL, NS, IN_JSON, unless_zero(it->options.stretch.to_ns), .when = is_stretch)        \
    X(no_autotuning, NULL, FLAG, IN_JSON, as_number(true), .when = leaves_out_autotuning)
DEFINE_TABLE(scope_table, struct census, SCOPE_COLUMNS);

#define TOTAL(X, key, type, ...)                                                                   \
    X(key, NULL, type, IN_JSON, FIELD(it->totals.key), .merge = MERGE_SUM, __VA_ARGS__)
#define FRAMEWORK_TOTAL(X, key, type, ...)                                                         \
    X(key, NULL, type, IN_JSON, known_if(it->has_framework_hooks, FIELD(it->totals.key)),          \
      .merge = MERGE_SUM, .can_be_null = true, .came_later = true, __VA_ARGS__)
#define TOTALS_COLUMNS(X)                                                                          \
    TOTAL(X, launches, COUNT, .metric = "launches",                                                \
          .help = "Kernel launches, those of graphs included.")                                    \
    X(kernels, NULL, COUNT, IN_JSON, as_count(it->totals.kernels),                                 \
      .metric = "kernels", .help = "Different kernels that were launched.")                        \
    TOTAL(X, compiles, COUNT, .metric = "compiles", .help = "NVRTC compiles.")                     \
    TOTAL(X, loads, COUNT, .metric = "loads", .help = "Module and library loads.")                 \
    X(processes, NULL, COUNT, IN_JSON, as_count(it->processes.count),                              \
      .metric = "processes", .help = "Processes with a trace.")                                    \
    X(runs, NULL, COUNT, IN_JSON, as_count(it->totals.runs))                                       \
    TOTAL(X, from_graphs, COUNT)                                                                   \
    TOTAL(X, graph_launches, COUNT, .metric = "graph_launches", .help = "Graph launches.")         \
    TOTAL(X, captured, COUNT)                                                                      \
    X(refused, NULL, COUNT, IN_JSON, FIELD(it->totals.failed_launches), .merge = MERGE_SUM,        \
      .metric = "refused_launches", .help = "Launches that failed.")                               \
    TOTAL(X, failed_compiles, COUNT)                                                               \
    TOTAL(X, compile_ns, NS, .metric = "compile_host_seconds", .help = "Time in NVRTC compiles.")  \
    TOTAL(X, links, COUNT)                                                                         \
    TOTAL(X, link_ns, NS)                                                                          \
    TOTAL(X, failed_loads, COUNT)                                                                  \
    TOTAL(X, load_ns, NS, .metric = "load_host_seconds", .help = "Time in loads.")                 \
    TOTAL(X, ptx_loads, COUNT)                                                                     \
    TOTAL(X, ptx_load_ns, NS)                                                                      \
    TOTAL(X, unloads, COUNT)                                                                       \
    TOTAL(X, unbalanced_pops, COUNT)                                                               \
    X(gpu_ns, NULL, NS, IN_JSON, gpu_total(&it->gpu, it->totals.launches),                         \
      .metric = "gpu_seconds", .help = "Time of all kernels on the GPU.")                          \
    GPU_SPREAD_COLUMNS(X, , "", IN_JSON, it->gpu)                                                  \
    WORK_COLUMNS(X, it->work, true, MERGE_NONE)                                                    \
    GPU_ERROR_COLUMNS(X, , IN_JSON, it->gpu,                                                       \
      .metric = "gpu_error_seconds", .help = "Error of the sampled time of all kernels.")          \
    X(run_ns, NULL, NS, IN_JSON, FIELD(it->time.run_ns))                                           \
    X(wall_ns, NULL, NS, IN_JSON, FIELD(it->time.wall_ns))                                         \
    X(busy_ns, NULL, NS, IN_JSON, FIELD(it->time.busy_ns),                                         \
      .metric = "gpu_busy_seconds", .help = "Time in which a GPU ran a kernel; a mean over GPUs.") \
    X(idle_ns, NULL, NS, IN_JSON, FIELD(it->time.idle_ns),                                         \
      .metric = "gpu_idle_seconds", .help = "The rest of the time since the first launch.")        \
    X(late_loads, NULL, COUNT, IN_JSON, late_loads(it))                                            \
    FRAMEWORK_TOTAL(X, framework_compiles, COUNT, .metric = "framework_compiles",                  \
                    .help = "Compiles of torch.compile, Triton and XLA.")                          \
    FRAMEWORK_TOTAL(X, framework_compile_ns, NS, .metric = "framework_compile_host_seconds",       \
                    .help = "Time in compiles of torch.compile, Triton and XLA.")                  \
    FRAMEWORK_TOTAL(X, autotuning_launches, COUNT)
DEFINE_TABLE(totals_table, struct census, TOTALS_COLUMNS);

#define PROCESS_COLUMNS(X)                                                                         \
    X(number, NULL, ID, IN_LAYOUT, as_count(it->position + 1), .constraint = "PRIMARY KEY")        \
    X(pid, NULL, ID, IN_JSON, as_number(it->record.pid))                                           \
    X(rank, NULL, ID, IN_JSON, known_if(it->record.rank >= 0, as_number(it->record.rank)))         \
    X(host, NULL, WORDS, IN_JSON, as_text(it->machine))                                            \
    X(command, NULL, WORDS, IN_JSON, as_text(it->command))                                         \
    X(ended, NULL, WORDS, IN_JSON, as_text(ending_name(it->ended)))                                \
    X(launches, NULL, COUNT, IN_JSON, FIELD(it->launches), .merge = MERGE_SUM)                     \
    X(devices, NULL, LIST, IN_JSON, POINTERS(it->devices), .table = &text_table)                   \
    X(id, NULL, WORDS, IN_JSON, as_text(it->id), .merge = MERGE_IDENTITY)
DEFINE_TABLE(process_table, struct process, PROCESS_COLUMNS,
    .sqlite_layout = "id=number pid rank host command ended");

#define CROSS_CHECK_COLUMNS(X)                                                                     \
    X(only_cupti, NULL, COUNT, IN_JSON, as_count(it->cupti_extra))                                 \
    X(only_kprof, NULL, COUNT, IN_JSON, as_count(it->cupti_missing))
DEFINE_TABLE(cross_check_table, struct missing, CROSS_CHECK_COLUMNS);

#define ROWS(X, key, list, rows, ...)                                                              \
    X(key, NULL, LIST, IN_JSON, list, .table = &(rows), .merge = MERGE_ROWS, __VA_ARGS__)

/* `filter`, `top`, `since` and `by` tell a later --since or `kprof diff` how it was made.
 * The view's context is the list of findings. */
#define REPORT_COLUMNS(X)                                                                          \
    RUN_COLUMNS(X)                                                                                 \
    X(filter, NULL, WORDS, IN_JSON, as_option(it->options.filter))                                 \
    X(top, NULL, COUNT, IN_JSON, unless_zero(view->top))                                           \
    X(since, NULL, WORDS, IN_JSON, as_text(it->since))                                             \
    X(late_is_defined, NULL, FLAG, IN_JSON, as_number(it->late_is_defined))                        \
    ROWS(X, kernels, POINTERS(it->kernels), kernel_table)                                          \
    ROWS(X, captured, POINTERS(it->kernels), captured_table)                                       \
    ROWS(X, refused, STRUCTS(it->failed_launches), failed_launch_table)                            \
    ROWS(X, compiles, POINTERS(it->builds), compile_table)                                         \
    ROWS(X, calls, STRUCTS(it->calls), call_table)                                                 \
    X(call_libraries, NULL, LIST, IN_JSON, POINTERS(it->call_libraries), .table = &text_table)     \
    X(by, NULL, WORDS, IN_JSON, as_text(it->options.by->name), .when = is_grouped)                 \
    ROWS(X, groups, POINTERS(it->groups), group_table, .when = is_grouped)                         \
    ROWS(X, marks, POINTERS(it->marks), mark_table, .when = is_by_range)                           \
    X(ranks, NULL, LIST, IN_JSON, POINTERS(it->ranks), .table = &rank_table, .when = is_by_rank)   \
    ROWS(X, operations, ARRAY(it->operations), operation_table)                                    \
    X(cross_check, NULL, OBJECT, IN_JSON, known_if(cupti_ran(it), as_object(&it->missing)),        \
      .table = &cross_check_table)                                                                 \
    X(findings, NULL, LIST, IN_JSON, STRUCTS(*(const finding_list *)view->context),                \
      .table = &finding_table)                                                                     \
    X(faults, NULL, LIST, IN_JSON, STRUCTS(it->faults), .table = &failed_launch_table)             \
    X(gpu_time_source, NULL, WORDS, IN_JSON | IN_SQLITE, as_text(gpu_time_source(it)))             \
    X(graphs, NULL, LIST, IN_JSON, POINTERS(it->kernels), .table = &graph_table)                   \
    X(gpu_memcpys, NULL, LIST, IN_JSON, ARRAY(it->gpu_memcpys), .table = &gpu_memcpy_table,        \
      .when = timed_memcpys)                                                                       \
    ROWS(X, collectives, STRUCTS(it->collectives.totals), collective_table, .came_later = true)    \
    X(memory, NULL, OBJECT, IN_JSON,                                                               \
      known_if(it->memory.peak_bytes != COUNT_UNKNOWN, as_object(&it->memory)),                    \
      .table = &memory_totals_table)                                                               \
    X(stories, NULL, LIST, IN_JSON, STRUCTS(it->stories), .table = &urgent_story_table)            \
    ROWS(X, framework_compiles, POINTERS(it->builds), framework_compile_table, .came_later = true) \
    X(started_ns, NULL, NS, IN_LAYOUT, as_number((int64_t)it->started_ns))                         \
    X(launches, NULL, COUNT, IN_LAYOUT, as_count(it->totals.launches))                             \
    X(gpu_ns, NULL, NS, IN_SQLITE, gpu_total(&it->gpu, it->totals.launches))                       \
    GPU_ERROR_COLUMNS(X, , IN_SQLITE, it->gpu)                                                     \
    X(wall_ns, NULL, NS, IN_SQLITE, FIELD(it->time.wall_ns))                                       \
    X(busy_ns, NULL, NS, IN_SQLITE, FIELD(it->time.busy_ns))                                       \
    X(idle_ns, NULL, NS, IN_SQLITE, FIELD(it->time.idle_ns))                                       \
    X(from_ns, NULL, NS, IN_SQLITE, unless_zero(it->options.stretch.from_ns))                      \
    X(to_ns, NULL, NS, IN_SQLITE, unless_zero(it->options.stretch.to_ns))
DEFINE_TABLE(report_table, struct census, REPORT_COLUMNS,
    .sqlite_layout = "started_ns exact launches");
