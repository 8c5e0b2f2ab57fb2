/* Defines the tables of `kprof diff`. docs/reference/diff.md lists the keys, which never go away.
 */
#include "commands/diff/tables.h"

#include "census/load/words.h"
#include "census/tables/report_table.h"
#include "commands/diff/rules.h"
#include "commands/diff/words.h"

static const struct diff *diff_of(const struct view *view)
{
    return view->context;
}

/* The rows of all tables of changes start with a struct change. */
DEFINE_ROW_TEST(is_shown, struct change, it->is_shown)

/* JSON lists the graphs apart, as a report does. */
DEFINE_ROW_TEST(is_shown_kernel, struct change,
                it->is_shown && !(it->kernel->is_graph && view->format == FORMAT_JSON))
DEFINE_ROW_TEST(is_shown_graph, struct change, it->is_shown && it->kernel->is_graph)

/* With GPU times, a table for people has both sides of each figure in one column. */
static bool is_timed(const struct view *view)
{
    return is_for_people(view) && diff_of(view)->comparison.basis.has_time;
}

static bool is_untimed(const struct view *view)
{
    return !is_timed(view);
}

static struct value side_of(const struct measure *measure, enum side side)
{
    return known_if(measure->is_known, as_count(measure->sides[side]));
}

static struct value growth_of(const struct measure *measure)
{
    return known_if(measure->is_known, as_number(measure->growth));
}

static struct value signed_change(const struct measure *count, const struct view *view)
{
    if (!count->is_known || !is_for_people(view))
        return NO_VALUE;
    return take_text(signed_text(count->growth, false));
}

static struct value both_counts(const struct measure *count)
{
    if (!count->sides[OLD] && !count->sides[NEW])
        return NO_VALUE;
    char *new = text_format("%s", COUNT_TEXT(count->sides[NEW]));
    if (count->growth)
        return take_text(pair_text(text_format("%s", COUNT_TEXT(count->sides[OLD])), new));
    return take_text(new);
}

static struct value side_time(const struct change *row, enum side side, const struct view *view)
{
    const struct figures *figures = &row->figures[side];
    bool is_absent = !figures->count && diff_of(view)->comparison.basis.has_time;
    return known_if(figures->timed || figures->gpu_ns || (is_absent && row->time.is_known),
                    as_count(row->time.sides[side]));
}

static struct value side_mean(const struct change *row, enum side side)
{
    const struct figures *figures = &row->figures[side];
    return figures->timed ? as_count(figures->gpu_ns / figures->timed) : NO_VALUE;
}

static char *mean_text(const struct change *row, enum side side)
{
    struct value mean = side_mean(row, side);
    return mean.is_known ? text_format("%s", DURATION_TEXT(mean.number)) : NULL;
}

static char *side_config_text(const struct change *row, enum side side)
{
    return row->configs[side] ? config_text(row->configs[side]) : NULL;
}

/* A row that is new or gone has only one side to show. */
static struct value both_sides(const struct change *row,
                               char *(*text_of)(const struct change *row, enum side side))
{
    for (enum side side = OLD; side < SIDES; side++)
        if (!row->figures[side].count && !row->figures[side].timed)
            return take_text(text_of(row, side == OLD ? NEW : OLD));
    return take_text(pair_text(text_of(row, OLD), text_of(row, NEW)));
}

static struct value both_times(const struct change *row)
{
    if (!row->time.sides[OLD] && !row->time.sides[NEW])
        return NO_VALUE;
    return take_text(pair_text(side_time_text(row, OLD), side_time_text(row, NEW)));
}

static struct value time_change(const struct measure *time)
{
    if (!time->is_known)
        return NO_VALUE;
    return !time->growth && time->error ? as_text("within")
                                        : take_text(signed_text(time->growth, true));
}

static const char *status_of(const struct change *row, const struct view *view)
{
    if (is_for_people(view) && change_of_pace(row))
        return change_of_pace(row) > 0 ? "slower" : "faster";
    return row->count.is_known ? status_name(change_status(row)) : NULL;
}

static const char *kind_of(const struct change *row)
{
    return row->kernel->is_graph ? "graph" : "kernel";
}

static struct value operations(const struct census *side, enum work_class class)
{
    return known_if(!side->unsaved.operations, as_count(side->work[class].count));
}

static struct value late_compiles(const struct change *row, const struct view *view)
{
    return known_if(is_for_people(view) ? row->late : view->census->late_is_defined,
                    as_count(row->late));
}

/* People read "none" more easily than an empty cell. */
static struct value or_none(struct value value, const struct view *view)
{
    if (value.is_known || !is_for_people(view))
        return value;
    value = as_text("none");
    value.type = TYPE_WORDS;
    return value;
}

DEFINE_ROW_TEST(is_asked_for, struct rule, it->text)

static struct value reason_of(const struct rule *rule, const struct diff *diff)
{
    char *reason = rule_reason(&diff->gate, rule - diff->gate.rules, &diff->comparison);
    struct value value = take_text(text_valid(reason));
    free(reason);
    return value;
}

static struct value path_of(const struct census *side, const struct diff *diff)
{
    return take_text(text_valid(diff->paths[side == diff->comparison.sides[NEW]]));
}

DEFINE_VIEW_TEST(is_grouped, census->options.by)

/* clang-format off */

#define CHANGE_COLUMNS(X, row, what, formats, has_counts)                                          \
    X(status, "STATUS", WORDS, formats, as_text(status_of(row, view)))                             \
    X(old, "OLD", COUNT, formats, side_of(&(row)->count, OLD), .when = (has_counts))               \
    X(new, "NEW", COUNT, formats, side_of(&(row)->count, NEW), .when = (has_counts))               \
    X(change, NULL, ID, formats, growth_of(&(row)->count))                                         \
    X(signed_change, "CHANGE", FIGURE, IN_LAYOUT, signed_change(&(row)->count, view),              \
      .when = (has_counts))                                                                        \
    X(title, NULL, NAME, IN_LAYOUT, as_text((row)->name))                                          \
    X(kind, NULL, WORDS, IN_LAYOUT, as_text(what))

#define TIME_CHANGE_COLUMNS(X, row)                                                                \
    X(gpu_change_ns, NULL, NS, IN_JSON, growth_of(&(row)->time))                                   \
    X(gpu_error_ns, "ERROR", NS, IN_JSON,                                                          \
      known_if((row)->time.is_known, unless_zero((row)->time.error)))

#define TIME_COLUMNS(X)                                                                            \
    TIME_CHANGE_COLUMNS(X, it)                                                                     \
    X(old_gpu_ns, NULL, NS, IN_JSON, side_time(it, OLD, view))                                     \
    X(new_gpu_ns, NULL, NS, IN_JSON, side_time(it, NEW, view))                                     \
    X(old_gpu_mean_ns, NULL, NS, IN_JSON, side_mean(it, OLD))                                      \
    X(new_gpu_mean_ns, NULL, NS, IN_JSON, side_mean(it, NEW))                                      \
    X(time_change, "TIME CHANGE", FIGURE, IN_LAYOUT, time_change(&it->time), .when = is_timed)     \
    X(times, "GPU TIME", FIGURE, IN_LAYOUT, both_times(it), .when = is_timed, .is_detail = true)   \
    X(counts, "LAUNCHES", FIGURE, IN_LAYOUT, both_counts(&it->count), .when = is_timed)

#define OPERATION_COLUMNS(X, key, heading)                                                         \
    X(old_##key, NULL, COUNT, IN_JSON, side_of(&it->key, OLD))                                     \
    X(new_##key, NULL, COUNT, IN_JSON, side_of(&it->key, NEW))                                     \
    X(key, heading, FIGURE, IN_LAYOUT, both_counts(&it->key))

#define KERNEL_NAME_COLUMNS(X, row)                                                                \
    X(symbol, NULL, NAME, IN_JSON, as_text((row)->kernel->symbol))                                 \
    X(name, NULL, NAME, IN_JSON, take_text(kernel_full_name((row)->kernel)))                       \
    X(label, NULL, NAME, IN_JSON, as_text((row)->name))                                            \
    X(origin, "ORIGIN", WORDS, IN_JSON, as_text((row)->kernel->origin))

/* CSV has all changes in one table. A column that a kind of change lacks is empty there. */
#define CHANGE_TABLE(listed)                                                                       \
    .is_listed = (listed), .top_applies_to = IN_ALL,                                               \
    .csv_layout = "change old new late? status name=title origin? line? kind symbol? resource? "   \
                  "old_value? new_value? gpu_change_ns? gpu_error_ns? old_gpu_ns? new_gpu_ns? "    \
                  "old_gpu_mean_ns? new_gpu_mean_ns? old_shape? new_shape? old_syncs? new_syncs? " \
                  "old_memcpys? new_memcpys?"
#define TEXT_LAYOUT "time_change gpu_error_ns times signed_change old new "

#define KERNEL_COLUMNS(X)                                                                          \
    KERNEL_NAME_COLUMNS(X, it)                                                                     \
    X(line, "LINE", WORDS, IN_JSON, as_text(it->line))                                             \
    CHANGE_COLUMNS(X, it, kind_of(it), IN_JSON, is_untimed)                                        \
    TIME_COLUMNS(X)                                                                                \
    X(old_shape, NULL, WORDS, IN_JSON, take_text(side_config_text(it, OLD)))                       \
    X(new_shape, NULL, WORDS, IN_JSON, take_text(side_config_text(it, NEW)))                       \
    X(means, "MEAN", FIGURE, IN_LAYOUT, both_sides(it, mean_text), .when = is_timed)               \
    X(shapes, "GRID / BLOCK", WORDS, IN_LAYOUT, both_sides(it, side_config_text), .when = is_timed)\
    X(launched_by, "ORIGIN", WORDS, IN_LAYOUT, as_text(it->kernel->origin), .when = is_untimed)
DEFINE_TABLE(kernel_changes, struct change, KERNEL_COLUMNS, CHANGE_TABLE(is_shown_kernel),
    .text_layout = TEXT_LAYOUT "means counts status title shapes launched_by line");

#define GRAPH_COLUMNS(X)                                                                           \
    X(label, NULL, NAME, IN_JSON, as_text(it->name))                                               \
    CHANGE_COLUMNS(X, it, "graph", IN_JSON, is_untimed)                                            \
    TIME_COLUMNS(X)
DEFINE_TABLE(graph_changes, struct change, GRAPH_COLUMNS, CHANGE_TABLE(is_shown_graph));

#define GROUP_COLUMNS(X)                                                                           \
    X(key, NULL, NAME, IN_JSON, as_text(it->name))                                                 \
    CHANGE_COLUMNS(X, it, "group", IN_JSON, is_untimed)                                            \
    TIME_COLUMNS(X)                                                                                \
    OPERATION_COLUMNS(X, syncs, "SYNCS")                                                           \
    OPERATION_COLUMNS(X, memcpys, "MEMCPYS")
DEFINE_TABLE(group_changes, struct change, GROUP_COLUMNS, CHANGE_TABLE(is_shown),
    .text_layout = TEXT_LAYOUT "counts syncs memcpys status title");

#define COMPILE_COLUMNS(X)                                                                         \
    X(label, NULL, NAME, IN_JSON, as_text(it->name))                                               \
    X(late, "LATE", COUNT, IN_JSON, late_compiles(it, view))                                       \
    CHANGE_COLUMNS(X, it, "compile", IN_JSON, NULL)
DEFINE_TABLE(compile_changes, struct change, COMPILE_COLUMNS, CHANGE_TABLE(is_shown),
    .text_layout = "signed_change old new late status title");

#define RESOURCE_CHANGE_COLUMNS(X)                                                                 \
    KERNEL_NAME_COLUMNS(X, &it->of_kernel)                                                         \
    X(resource, "RESOURCE", WORDS, IN_JSON,                                                        \
      as_text(is_for_people(view) ? it->column->help : it->column->key))                           \
    X(old_value, "OLD", FIGURE, IN_JSON, or_none(it->values[OLD], view))                           \
    X(new_value, "NEW", FIGURE, IN_JSON, or_none(it->values[NEW], view))                           \
    CHANGE_COLUMNS(X, &it->of_kernel, "resource", IN_LAYOUT, NULL)
DEFINE_TABLE(resource_changes, struct resource_change, RESOURCE_CHANGE_COLUMNS,
    CHANGE_TABLE(is_shown), .text_layout = "old_value new_value resource title");

#define SIDE_COLUMNS(X)                                                                            \
    X(path, NULL, NAME, IN_JSON, path_of(it, diff_of(view)))                                       \
    X(exact, NULL, FLAG, IN_JSON, as_number(it->exact))                                            \
    X(since, NULL, NAME, IN_JSON, as_text(it->since))                                              \
    X(launches, NULL, COUNT, IN_JSON, as_count(it->totals.launches))                               \
    X(kernels, NULL, COUNT, IN_JSON, as_count(it->totals.kernels))                                 \
    X(compiles, NULL, COUNT, IN_JSON, as_count(it->totals.compiles))                               \
    X(loads, NULL, COUNT, IN_JSON, as_count(it->totals.loads))                                     \
    X(processes, NULL, COUNT, IN_JSON, as_count(it->processes.count))                              \
    X(syncs, NULL, COUNT, IN_JSON, operations(it, WORK_SYNCS))                                     \
    X(memcpys, NULL, COUNT, IN_JSON, operations(it, WORK_MEMCPYS))                                 \
    X(gpu_time_source, NULL, WORDS, IN_JSON, as_text(gpu_time_source(it)))                         \
    X(gpu_ns, NULL, NS, IN_JSON, known_if(it->gpu.count, as_count(it->gpu.total_ns)))              \
    X(gpu_error_ns, NULL, NS, IN_JSON, unless_zero(gpu_time_error(&it->gpu)))                      \
    X(timed_launches, NULL, COUNT, IN_JSON, as_count(it->gpu.count))                               \
    X(wall_ns, NULL, NS, IN_JSON, as_count(it->time.wall_ns))                                      \
    X(busy_ns, NULL, NS, IN_JSON, as_count(it->time.busy_ns))                                      \
    X(from_ns, NULL, NS, IN_JSON, unless_zero(it->options.stretch.from_ns))                        \
    X(to_ns, NULL, NS, IN_JSON, unless_zero(it->options.stretch.to_ns))                            \
    X(peak_bytes, NULL, BYTES, IN_JSON, as_count(it->memory.peak_bytes))
DEFINE_TABLE(side_table, struct census, SIDE_COLUMNS);

#define RULE_COLUMNS(X)                                                                            \
    X(rule, NULL, WORDS, IN_JSON, as_text(it->text))                                               \
    X(verdict, NULL, WORDS, IN_JSON, as_text(verdict_name(it->verdict)))                           \
    X(reason, NULL, WORDS, IN_JSON, reason_of(it, diff_of(view)))
DEFINE_TABLE(rule_table, struct rule, RULE_COLUMNS, .is_listed = is_asked_for);

#define GATE_COLUMNS(X)                                                                            \
    X(verdict, NULL, WORDS, IN_JSON, as_text(verdict_name(it->verdict)))                           \
    X(rules, NULL, LIST, IN_JSON, ARRAY(it->rules), .table = &rule_table)
DEFINE_TABLE(gate_table, struct gate, GATE_COLUMNS);

#define DIFF_COLUMNS(X)                                                                            \
    X(schema, NULL, ID, IN_JSON, as_number(JSON_SCHEMA))                                           \
    X(exact, NULL, FLAG, IN_JSON, as_number(it->comparison.sides[OLD]->exact && census->exact))    \
    X(notes, NULL, LIST, IN_JSON, POINTERS(it->comparison.notes), .table = &text_table)            \
    X(gate, NULL, OBJECT, IN_JSON, known_if(gate_has_rules(&it->gate), as_object(&it->gate)),      \
      .table = &gate_table)                                                                        \
    X(old, NULL, OBJECT, IN_JSON, as_object(it->comparison.sides[OLD]), .table = &side_table)      \
    X(new, NULL, OBJECT, IN_JSON, as_object(it->comparison.sides[NEW]), .table = &side_table)      \
    X(kernels, NULL, LIST, IN_JSON, STRUCTS(it->comparison.kernels), .table = &kernel_changes)     \
    X(compiles, NULL, LIST, IN_JSON, STRUCTS(it->comparison.compiles), .table = &compile_changes)  \
    X(by, NULL, WORDS, IN_JSON, as_text(census->options.by->name), .when = is_grouped)             \
    X(groups, NULL, LIST, IN_JSON, STRUCTS(it->comparison.groups), .table = &group_changes,        \
      .when = is_grouped)                                                                          \
    X(resources, NULL, LIST, IN_JSON, STRUCTS(it->comparison.resources),                           \
      .table = &resource_changes)                                                                  \
    X(graphs, NULL, LIST, IN_JSON, STRUCTS(it->comparison.kernels), .table = &graph_changes)       \
    TIME_CHANGE_COLUMNS(X, &it->comparison.total)                                                  \
    X(scale, NULL, REAL, IN_JSON, as_real(it->comparison.basis.scale))
DEFINE_TABLE(diff_table, struct diff, DIFF_COLUMNS);
