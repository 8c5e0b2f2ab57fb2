/* Defines the tables about kernels: those that ran, those that were captured, and failed launches.
 */
#include "census/tables/kernel_tables.h"

#include "census/load/words.h"

static struct value extent_of(const uint32_t extent[3], bool is_known)
{
    return known_if(is_known, as_list(extent, 3, sizeof *extent));
}

static bool has_block(const struct config_count *count)
{
    return count->config.grid[0] && count->config.block[0];
}

static bool shares_launches(const struct view *view)
{
    return !shares_idle(view) && !shares_gpu_time(view);
}

static struct value usual_config(const struct kernel *kernel, const struct view *view)
{
    char *text = config_text(kernel->configs.count ? &kernel->configs.items[0].config : NULL);
    if (kernel->configs.count > 1 && is_for_people(view))
        text_append(&text, " ", "+%zu", kernel->configs.count - 1);
    return take_text(text);
}

/* With GPU times, a table for people has no room for the grid. */
DEFINE_VIEW_TEST(has_room, !is_for_people(view) || !census->gpu.count)
DEFINE_VIEW_TEST(shows_idle, !is_for_people(view) || census->options.order == ORDER_IDLE_TIME)
/* JSON and the metrics list the graphs apart, so that programs find only kernels among the kernels.
 * SQLite's facts refer to every kernel that ended an idle gap. */
DEFINE_ROW_TEST(ran, struct kernel,
                (it->launches || it->gpu.count ||
                 (it->gpu.idle_ns &&
                  (is_for_people(view) ? shows_idle(view) : view->format == FORMAT_SQLITE))) &&
                    !it->is_hidden &&
                    !(it->is_graph &&
                      (view->format == FORMAT_JSON || view->format == FORMAT_METRICS)))
DEFINE_ROW_TEST(is_timed_graph, struct kernel, it->is_graph && it->gpu.count && !it->is_hidden)
DEFINE_ROW_TEST(was_captured, struct kernel, it->captured && !it->is_hidden)
DEFINE_ROW_TEST(has_failed, struct failed_launch, it->count &&census_shows(census, it->kernel))

/* A saved report does not say which of a kernel's builds ran, so we cannot tell which ran since. */
static void forget_mixed_builds(void *row, bool is_new, const struct view *view)
{
    (void)view;
    struct kernel *kernel = row;
    if (!is_new && kernel->by_resources.count > 1)
        kernel->by_resources.count = 0;
}

/* clang-format off */

#define EXTENT_COLUMNS(X) X(size, NULL, COUNT, IN_JSON, as_number(*it))
DEFINE_TABLE(extent_table, uint32_t, EXTENT_COLUMNS, .json_form = ROW_AS_VALUE);

#define CONFIG_COLUMNS(X)                                                                          \
    X(grid, NULL, LIST, IN_JSON, extent_of(it->config.grid, it->config.grid[0]),                   \
      .table = &extent_table, .merge = MERGE_IDENTITY)                                             \
    X(block, NULL, LIST, IN_JSON, extent_of(it->config.block, has_block(it)),                      \
      .table = &extent_table, .merge = MERGE_IDENTITY)                                             \
    X(shared_bytes, NULL, BYTES, IN_JSON,                                                          \
      known_if(has_block(it), as_number(it->config.shared_bytes)), .merge = MERGE_IDENTITY)        \
    X(launches, NULL, COUNT, IN_JSON, FIELD(it->launches), .merge = MERGE_SUM)
DEFINE_TABLE(config_table, struct config_count, CONFIG_COLUMNS);

#define KERNEL_COLUMNS(X)                                                                          \
    X(id, NULL, ID, IN_LAYOUT, as_count(it->position + 1), .constraint = "PRIMARY KEY")            \
    X(symbol, NULL, NAME, IN_JSON, as_text(it->symbol), .merge = MERGE_IDENTITY)                   \
    X(name, NULL, NAME, IN_JSON, take_text(kernel_full_name(it)))                                  \
    X(label, "KERNEL", NAME, IN_JSON, as_text(it->label))                                          \
    X(origin, "ORIGIN", WORDS, IN_JSON, as_text(it->origin))                                       \
    X(built, NULL, WORDS, IN_JSON, as_text(built_name(it->built)))                                 \
    X(library, NULL, WORDS, IN_JSON, as_text(it->library))                                         \
    X(variants, NULL, COUNT, IN_JSON, FIELD(it->variants), .merge = MERGE_DISTINCT)                \
    X(launches, "LAUNCHES", COUNT, IN_JSON,                                                        \
      it->is_graph && is_for_people(view) ? unless_zero(it->gpu.count)                             \
      : it->is_graph && view->format == FORMAT_SQLITE ? NO_VALUE : FIELD(it->launches),            \
      .merge = MERGE_SUM,                                                                          \
      .metric = "kernel_launches", .help = "Launches of each kernel.")                             \
    X(share, "SHARE", FRACTION, IN_LAYOUT,                                                         \
      known_if(!it->is_graph || !is_for_people(view),                                              \
               as_real(fraction_of(it->launches, census->totals.launches))),                       \
      .when = shares_launches)                                                                     \
    X(from_graphs, NULL, COUNT, IN_JSON, FIELD(it->from_graphs), .merge = MERGE_SUM)               \
    X(gpu_ns, "GPU TIME", NS, IN_JSON, gpu_total(&it->gpu, it->launches),                          \
      .metric = "kernel_gpu_seconds", .help = "Time of each kernel on the GPU.")                   \
    SHARE_COLUMN(X, gpu_share, shares_gpu_time, it->gpu.total_ns, census->gpu.total_ns)            \
    SHARE_COLUMN(X, idle_share, shares_idle, it->gpu.idle_ns, census->gpu.idle_ns)                 \
    X(shape, "GRID / BLOCK", WORDS, IN_LAYOUT, usual_config(it, view), .when = has_room)           \
    X(shapes, NULL, LIST, IN_JSON, STRUCTS(it->configs),                                           \
      .table = &config_table, .merge = MERGE_ROWS)                                                 \
    GPU_SPREAD_COLUMNS(X, , "", IN_JSON, it->gpu)                                                  \
    RESOURCE_COLUMNS(X, it)                                                                        \
    GPU_ERROR_COLUMNS(X, , IN_JSON | IN_CSV | IN_SQLITE, it->gpu,                                  \
      .metric = "kernel_gpu_error_seconds", .help = "Error of each kernel's sampled time.")        \
    X(idle_ns, "IDLE BEFORE", NS, IN_JSON | IN_CSV | IN_SQLITE, idle_time(&it->gpu, census),       \
      .when = shows_idle,                                                                          \
      .metric = "kernel_idle_seconds", .help = "Idle time of the GPU before each kernel.")         \
    X(is_graph, NULL, FLAG, IN_SQLITE, as_number(it->is_graph))                                    \
    X(fused_operators, NULL, WORDS, IN_JSON | IN_SQLITE, as_text(it->fused))                       \
    X(autotuning_launches, "AUTOTUNING", COUNT, IN_JSON | IN_SQLITE,                               \
      known_if(census->has_framework_hooks, blank_zero(FIELD(it->autotuning_launches), view)),     \
      .merge = MERGE_SUM, .can_be_null = true, .came_later = true)
DEFINE_TABLE(kernel_table, struct kernel, KERNEL_COLUMNS, .is_listed = ran,
    .top_applies_to = IN_ALL, .after_subtraction = forget_mixed_builds,
    .text_layout = "idle_ns idle_share gpu_ns gpu_error_ns gpu_share gpu_mean_ns gpu_min_ns "
                   "gpu_max_ns launches share autotuning_launches label origin shape",
    .csv_layout = "launches share label origin shape built library variants from_graphs symbol "
                  "name gpu_ns gpu_mean_ns gpu_min_ns gpu_max_ns",
    .sqlite_layout = "id symbol name label origin built library variants launches from_graphs "
                     "gpu_ns",
    .metric_labels = "kernel=label origin built");

#define GRAPH_COLUMNS(X)                                                                           \
    X(label, NULL, NAME, IN_JSON, as_text(it->symbol), .merge = MERGE_IDENTITY)                    \
    X(gpu_ns, NULL, NS, IN_JSON, gpu_total(&it->gpu, 0),                                           \
      .metric = "graph_gpu_seconds", .help = "Sampled time of whole graph replays.")               \
    GPU_SPREAD_COLUMNS(X, , "", IN_JSON, it->gpu)                                                  \
    GPU_ERROR_COLUMNS(X, , IN_JSON, it->gpu,                                                       \
      .metric = "graph_gpu_error_seconds", .help = "Error of each graph's sampled time.")          \
    X(idle_ns, NULL, NS, IN_JSON, idle_time(&it->gpu, census),                                     \
      .metric = "graph_idle_seconds", .help = "Idle time of the GPU before each graph.")
DEFINE_TABLE(graph_table, struct kernel, GRAPH_COLUMNS, .is_listed = is_timed_graph,
    .metric_labels = "graph=label");

#define CAPTURED_COLUMNS(X)                                                                        \
    X(symbol, NULL, NAME, IN_JSON, as_text(it->symbol), .merge = MERGE_IDENTITY)                   \
    X(label, NULL, NAME, IN_JSON, as_text(it->label))                                              \
    X(count, NULL, COUNT, IN_JSON, FIELD(it->captured), .merge = MERGE_SUM)
DEFINE_TABLE(captured_table, struct kernel, CAPTURED_COLUMNS, .is_listed = was_captured);

#define FAILED_LAUNCH_COLUMNS(X)                                                                   \
    X(symbol, NULL, NAME, IN_JSON, as_text(it->kernel ? it->kernel->symbol : NULL),                \
      .merge = MERGE_IDENTITY)                                                                     \
    X(label, "KERNEL", NAME, IN_JSON, as_text(failed_launch_label(it)),                            \
      .merge = MERGE_SECOND_IDENTITY)                                                              \
    X(error, "ERROR", NAME, IN_JSON,                                                               \
      take_text(error_name(it->code, it->flags & TRACE_FAILED_IN_RUNTIME)),                        \
      .merge = MERGE_IDENTITY)                                                                     \
    X(code, NULL, ID, IN_JSON, as_number(it->code))                                                \
    X(count, "FAILED", COUNT, IN_JSON, FIELD(it->count), .merge = MERGE_SUM)
DEFINE_TABLE(failed_launch_table, struct failed_launch, FAILED_LAUNCH_COLUMNS,
    .is_listed = has_failed, .text_layout = "count label error");

#define SYMBOL_COLUMNS(X) X(symbol, NULL, NAME, IN_JSON, as_text(it->symbol))
DEFINE_TABLE(symbol_table, struct kernel, SYMBOL_COLUMNS, .json_form = ROW_AS_VALUE);
