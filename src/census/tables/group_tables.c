/* Defines the tables of --by: its groups, the marks of --by range, and the ranks of --by rank. */
#include "census/tables/group_tables.h"

#include "census/load/words.h"
#include "census/tables/dimensions.h"
#include "census/tables/host_tables.h"
#include "census/tables/kernel_tables.h"

enum {
    INDENT = 2,
    DEEPEST_INDENT = 24,
    INPUTS_SHOWN = 2
};

DEFINE_VIEW_TEST(is_tree, grouping_has(census, IS_TREE))
DEFINE_VIEW_TEST(has_instances, grouping_has(census, HAS_INSTANCES))
DEFINE_VIEW_TEST(has_stacks, grouping_has(census, NEEDS_STACKS))
DEFINE_VIEW_TEST(is_by_call, census->options.by == DIMENSION(CALL))
DEFINE_VIEW_TEST(is_not_by_call, census->options.by != DIMENSION(CALL))

/* A filter picks kernels, so it leaves no operations. */
static bool has_operations(const struct census *census)
{
    return !census->options.filter && !grouping_has(census, ONLY_KERNELS);
}

/* Without --stacks, a line is known only from samples, and its launches were not counted. */
static struct value if_counted(const struct group *group, struct value value,
                               const struct view *view)
{
    bool is_only_sampled = !group->total && (group->total_gpu.total_ns || group->total_gpu.idle_ns);
    return known_if(!is_only_sampled || !has_stacks(view), value);
}

/* Whether it is a framework's frame that only calls one other frame. */
static bool only_passes_on(const struct group *group)
{
    return group->is_framework && group->children == 1 && !group_has_own(group);
}

static const struct group *shown_parent(const struct group *group)
{
    do
        group = group->parent;
    while (group && only_passes_on(group));
    return group;
}

static bool has_row(const void *row, const struct view *view)
{
    const struct group *group = row;
    /* A stack's key names its callers, so these need rows only where the tree is drawn. */
    if (has_stacks(view) && is_tree(view) && view->format != FORMAT_TEXT)
        return group_has_own(group);
    /* In a short table, the inputs of the first operator would push out all the other operators. */
    if (view->census->options.by == DIMENSION(OP) && is_for_people(view) && view->top &&
        group->earlier_siblings >= INPUTS_SHOWN)
        return false;
    /* A library's call to itself is listed only if it leads to launches or operations. */
    if (is_by_call(view) && group->parent)
        return group->total || group->total_host_ns;
    return !only_passes_on(group) &&
           (group->total || group->total_gpu.total_ns || !view->census->options.filter);
}

/* The earlier report did not list such an inner call, so its earlier count is unknown. */
static void forget_unlisted_calls(void *row, bool is_new, const struct view *view)
{
    struct group *group = row;
    if (is_new && is_by_call(view) && group->parent)
        group->instances = 0;
}

/* A chain of frames that never branches stays on one level. */
static char *indented_name(const struct group *group, const struct view *view)
{
    int levels = 0;
    for (const struct group *above = shown_parent(group), *next; above; above = next) {
        next = shown_parent(above);
        levels += !has_stacks(view) || above->children > 1 || group_has_own(above) || !next ||
                  next->children > 1;
    }
    return text_format("%*s%s", INDENT * (levels < DEEPEST_INDENT ? levels : DEEPEST_INDENT), "",
                       group->name);
}

/* Where no column shows why a group has a row, its title says so. */
static struct value title_of(const struct group *group, const struct view *view)
{
    char *title = view->format == FORMAT_TEXT ? indented_name(group, view)
                                              : group_key(group, view->census->options.by);
    if (group->launches || group->work[WORK_MEMCPYS].count || group->work[WORK_SYNCS].count)
        return take_text(title);
    char *reason = NULL;
    for (enum work_class class = 0; class < WORK_CLASSES; class ++) {
        uint64_t count = group->work[class].count;
        if (count)
            text_append(&reason, ", ", "%s %s", COUNT_TEXT(count), work_class_word(class, count));
    }
    if (reason)
        text_append(&title, " ", "(%s)", reason);
    free(reason);
    return take_text(title);
}

static uint64_t all_host_ns(const struct census *census)
{
    uint64_t ns = 0;
    for (enum work_class class = 0; class < WORK_CLASSES; class ++)
        add_to(&ns, census->work[class].host_ns);
    return ns;
}

DEFINE_VIEW_TEST(shares_host_time, is_for_people(view) &&
                                       census->options.order == ORDER_HOST_TIME &&
                                       has_operations(census) && all_host_ns(census))

static bool shares_launches(const struct view *view)
{
    return !shares_idle(view) && !shares_gpu_time(view) && !shares_host_time(view);
}

static struct value launch_share(const struct group *group, const struct view *view)
{
    uint64_t launches = is_for_people(view) ? group->total : group->launches;
    return if_counted(group, as_real(fraction_of(launches, view->census->totals.launches)), view);
}

DEFINE_ROW_TEST(was_set, struct group, it->instances)

static struct value largest_differences(const struct rank *rank)
{
    size_t count = 0;
    while (count < RANK_DIFFERENCES && rank->largest[count].kernel)
        count++;
    return as_list(rank->largest, count, sizeof *rank->largest);
}

/* clang-format off */

#define OPERATION_FIGURE(X, key, type, figure)                                                     \
    X(key, NULL, type, IN_LAYOUT, known_if(has_operations(census), as_count(figure)))

/* Programs get each group's own figures. People get those of its whole subtree. A range that came
 * with a graph's kernels was not entered at the graph's launch, and so has no instances. */
#define GROUP_COLUMNS(X)                                                                           \
    X(key, NULL, NAME, IN_JSON, take_text(group_key(it, census->options.by)),                      \
      .merge = MERGE_IDENTITY)                                                                     \
    X(launches, NULL, COUNT, IN_JSON, if_counted(it, FIELD(it->launches), view),                   \
      .merge = MERGE_SUM, .can_be_null = true)                                                     \
    X(kernels, "KERNELS", COUNT, IN_JSON,                                                          \
      if_counted(it, known_if(!is_for_people(view) || !is_tree(view), FIELD(it->kernels)), view),  \
      .merge = MERGE_DISTINCT, .is_detail = true)                                                  \
    X(gpu_ns, NULL, NS, IN_JSON, gpu_total(&it->gpu, it->launches))                                \
    GPU_SPREAD_COLUMNS(X, , "", IN_JSON, it->gpu)                                                  \
    WORK_COLUMNS(X, it->work, has_operations(census), MERGE_ROWS)                                  \
    X(inferred, "INFERRED", COUNT, IN_JSON, blank_zero(FIELD(it->inferred), view),                 \
      .merge = MERGE_SUM, .when = has_stacks)                                                      \
    X(total_gpu_ns, NULL, NS, IN_JSON, gpu_total(&it->total_gpu, it->total),                       \
      .when = has_instances)                                                                       \
    X(total_launches, NULL, COUNT, IN_JSON, as_count(it->total), .when = has_instances)            \
    X(instances, NULL, COUNT, IN_JSON, known_if(it->instances, FIELD(it->instances)),              \
      .merge = MERGE_SUM, .when = has_instances, .can_be_null = true)                              \
    X(per_instance, "EACH", REAL, IN_JSON,                                                         \
      known_if(it->instances, as_real(fraction_of(it->total, it->instances))),                     \
      .when = has_instances)                                                                       \
    X(domain, NULL, WORDS, IN_JSON, as_text(it->domain), .when = has_instances)                    \
    GPU_ERROR_COLUMNS(X, , IN_JSON | IN_CSV, it->gpu)                                              \
    X(idle_ns, NULL, NS, IN_JSON | IN_CSV, idle_time(&it->gpu, census))                            \
    X(all_idle_ns, "IDLE BEFORE", NS, IN_LAYOUT, unless_zero(it->total_gpu.idle_ns))               \
    GPU_ERROR_COLUMNS(X, all_, IN_LAYOUT, it->total_gpu)                                           \
    X(share, "SHARE", FRACTION, IN_LAYOUT, launch_share(it, view), .when = shares_launches,        \
      .is_detail = true)                                                                           \
    SHARE_COLUMN(X, idle_share, shares_idle, it->total_gpu.idle_ns, census->gpu.idle_ns)           \
    SHARE_COLUMN(X, gpu_share, shares_gpu_time, it->total_gpu.total_ns, census->gpu.total_ns)      \
    SHARE_COLUMN(X, host_share, shares_host_time, it->total_host_ns, all_host_ns(census))          \
    OPERATION_FIGURE(X, memcpy_count, COUNT, it->work[WORK_MEMCPYS].count)                         \
    OPERATION_FIGURE(X, memset_count, COUNT, it->work[WORK_MEMSETS].count)                         \
    OPERATION_FIGURE(X, allocation_count, COUNT, it->work[WORK_ALLOCATIONS].count)                 \
    OPERATION_FIGURE(X, free_count, COUNT, it->work[WORK_FREES].count)                             \
    OPERATION_FIGURE(X, sync_count, COUNT, it->work[WORK_SYNCS].count)                             \
    OPERATION_FIGURE(X, copied_bytes, BYTES, it->work[WORK_MEMCPYS].bytes)                         \
    OPERATION_FIGURE(X, host_ns, NS, group_host_ns(it))                                            \
    X(tree_total, "TOTAL", COUNT, IN_LAYOUT, if_counted(it, as_count(it->total), view),            \
      .when = is_tree)                                                                             \
    X(tree_own, "OWN", COUNT, IN_LAYOUT, if_counted(it, as_count(it->launches), view),             \
      .when = is_tree)                                                                             \
    X(flat_total, "LAUNCHES", COUNT, IN_LAYOUT,                                                    \
      if_counted(it, known_if(!is_tree(view), as_count(it->total)), view))                         \
    X(calls, "CALLS", COUNT, IN_LAYOUT, unless_zero(it->instances), .when = is_by_call)            \
    X(entries, "INSTANCES", COUNT, IN_LAYOUT, unless_zero(it->instances), .when = is_not_by_call)  \
    X(all_gpu_ns, "GPU TIME", NS, IN_LAYOUT, gpu_total(&it->total_gpu, it->total))                 \
    GPU_SPREAD_COLUMNS(X, all_, "GPU ", IN_LAYOUT, it->total_gpu)                                  \
    X(all_memcpys, "MEMCPYS", COUNT, IN_LAYOUT, unless_zero(it->total_memcpys))                    \
    X(all_syncs, "SYNCS", COUNT, IN_LAYOUT, unless_zero(it->total_syncs))                          \
    X(all_host_ns, "HOST TIME", NS, IN_LAYOUT, unless_zero(it->total_host_ns),                     \
      .when = is_not_by_call)                                                                      \
    /* Beside a call's name, "HOST TIME" would seem to be the time of the call. */                 \
    X(operation_ns, "OPERATION TIME", NS, IN_LAYOUT, unless_zero(it->total_host_ns),               \
      .when = is_by_call)                                                                          \
    X(title, NULL, NAME, IN_LAYOUT, title_of(it, view))
DEFINE_TABLE(group_table, struct group, GROUP_COLUMNS, .is_listed = has_row,
    .top_applies_to = IN_ALL,
    .after_subtraction = forget_unlisted_calls,
    .text_layout = "tree_total tree_own flat_total share kernels calls entries per_instance "
                   "inferred all_idle_ns idle_share all_gpu_ns all_gpu_error_ns gpu_share "
                   "all_gpu_mean_ns all_gpu_min_ns all_gpu_max_ns "
                   "all_memcpys all_syncs all_host_ns operation_ns host_share title",
    .csv_layout = "launches share kernels total_launches instances per_instance inferred key "
                  "gpu_ns gpu_mean_ns gpu_min_ns gpu_max_ns copies=memcpy_count "
                  "memsets=memset_count allocations=allocation_count frees=free_count "
                  "waits=sync_count copied_bytes host_ns");

#define MARK_COLUMNS(X)                                                                            \
    X(key, "MARK", NAME, IN_JSON, take_text(group_key(it, DIMENSION(RANGE))),                      \
      .merge = MERGE_IDENTITY)                                                                     \
    X(count, "COUNT", COUNT, IN_JSON, FIELD(it->instances), .merge = MERGE_SUM)
DEFINE_TABLE(mark_table, struct group, MARK_COLUMNS, .is_listed = was_set,
    .text_layout = "count key");

#define RANK_DIFFERENCE_COLUMNS(X)                                                                 \
    X(symbol, NULL, NAME, IN_JSON, as_text(it->kernel->symbol))                                    \
    X(label, NULL, NAME, IN_JSON, as_text(it->kernel->label))                                      \
    X(launches, NULL, COUNT, IN_JSON, as_count(it->launches))                                      \
    X(usual, NULL, COUNT, IN_JSON, as_count(it->usual))
DEFINE_TABLE(rank_difference_table, struct rank_difference, RANK_DIFFERENCE_COLUMNS);

#define RANK_COLUMNS(X)                                                                            \
    X(rank, NULL, ID, IN_JSON, as_number(it->number))                                              \
    X(hosts, NULL, LIST, IN_JSON, POINTERS(it->machines), .table = &text_table)                    \
    X(devices, NULL, LIST, IN_JSON, POINTERS(it->devices), .table = &text_table)                   \
    X(launches, NULL, COUNT, IN_JSON, as_count(it->launches))                                      \
    X(differs, NULL, FLAG, IN_JSON, as_number(it->differing_kernels != 0))                         \
    X(more, NULL, COUNT, IN_JSON, as_count(it->more))                                              \
    X(fewer, NULL, COUNT, IN_JSON, as_count(it->fewer))                                            \
    X(differing_kernels, NULL, COUNT, IN_JSON, as_count(it->differing_kernels))                    \
    X(largest_differences, NULL, LIST, IN_JSON, largest_differences(it),                           \
      .table = &rank_difference_table)
DEFINE_TABLE(rank_table, struct rank, RANK_COLUMNS);
