/* Defines the tables of `kprof diff`. docs/reference/diff.md lists the keys, which never go away.
 */
#include "commands/diff/tables.h"

#include "census/tables/report_table.h"
#include "commands/diff/rules.h"

static const struct diff *diff_of(const struct view *view)
{
    return view->context;
}

/* The rows of all four tables of changes start with a struct change. */
DEFINE_ROW_TEST(is_shown, struct change, it->is_shown)

static struct value signed_text(int64_t number)
{
    return take_text(text_format("%s%s",
                                 number < 0 ? "-"
                                 : number   ? "+"
                                            : "",
                                 COUNT_TEXT(llabs(number))));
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

#define CHANGE_COLUMNS(X, row, what, formats)                                                      \
    X(status, "STATUS", WORDS, formats, as_text(status_name(change_status(row))))                  \
    X(old, "OLD", COUNT, formats, as_count((row)->counts[OLD]))                                    \
    X(new, "NEW", COUNT, formats, as_count((row)->counts[NEW]))                                    \
    X(change, NULL, ID, formats, as_number(growth_of((row)->counts)))                              \
    X(signed_change, "CHANGE", FIGURE, IN_LAYOUT, signed_text(growth_of((row)->counts)))           \
    X(title, NULL, NAME, IN_LAYOUT, as_text((row)->name))                                          \
    X(kind, NULL, WORDS, IN_LAYOUT, as_text(what))

#define KERNEL_NAME_COLUMNS(X, row)                                                                \
    X(symbol, NULL, NAME, IN_JSON, as_text((row)->kernel->symbol))                                 \
    X(name, NULL, NAME, IN_JSON, take_text(kernel_full_name((row)->kernel)))                       \
    X(label, NULL, NAME, IN_JSON, as_text((row)->name))                                            \
    X(origin, "ORIGIN", WORDS, IN_JSON, as_text((row)->kernel->origin))

/* CSV has all changes in one table. A column that a kind of change lacks is empty there. */
#define CHANGE_TABLE                                                                               \
    .is_listed = is_shown, .top_applies_to = IN_ALL,                                               \
    .csv_layout = "change old new late? status name=title origin? line? kind symbol? resource? "   \
                  "old_value? new_value?"
#define TEXT_LAYOUT "signed_change old new late? status title origin? line?"

#define KERNEL_COLUMNS(X)                                                                          \
    KERNEL_NAME_COLUMNS(X, it)                                                                     \
    X(line, "LINE", WORDS, IN_JSON, as_text(it->line))                                             \
    CHANGE_COLUMNS(X, it, "kernel", IN_JSON)
DEFINE_TABLE(kernel_changes, struct change, KERNEL_COLUMNS, CHANGE_TABLE,
    .text_layout = TEXT_LAYOUT);

#define GROUP_COLUMNS(X)                                                                           \
    X(key, NULL, NAME, IN_JSON, as_text(it->name))                                                 \
    CHANGE_COLUMNS(X, it, "group", IN_JSON)
DEFINE_TABLE(group_changes, struct change, GROUP_COLUMNS, CHANGE_TABLE, .text_layout = TEXT_LAYOUT);

#define COMPILE_COLUMNS(X)                                                                         \
    X(label, NULL, NAME, IN_JSON, as_text(it->name))                                               \
    X(late, "LATE", COUNT, IN_JSON, late_compiles(it, view))                                       \
    CHANGE_COLUMNS(X, it, "compile", IN_JSON)
DEFINE_TABLE(compile_changes, struct change, COMPILE_COLUMNS, CHANGE_TABLE,
    .text_layout = TEXT_LAYOUT);

#define RESOURCE_CHANGE_COLUMNS(X)                                                                 \
    KERNEL_NAME_COLUMNS(X, &it->of_kernel)                                                         \
    X(resource, "RESOURCE", WORDS, IN_JSON,                                                        \
      as_text(is_for_people(view) ? it->column->help : it->column->key))                           \
    X(old_value, "OLD", FIGURE, IN_JSON, or_none(it->values[OLD], view))                           \
    X(new_value, "NEW", FIGURE, IN_JSON, or_none(it->values[NEW], view))                           \
    CHANGE_COLUMNS(X, &it->of_kernel, "resource", IN_LAYOUT)
DEFINE_TABLE(resource_changes, struct resource_change, RESOURCE_CHANGE_COLUMNS, CHANGE_TABLE,
    .text_layout = "old_value new_value resource title");

#define SIDE_COLUMNS(X)                                                                            \
    X(path, NULL, NAME, IN_JSON, path_of(it, diff_of(view)))                                       \
    X(exact, NULL, FLAG, IN_JSON, as_number(it->exact))                                            \
    X(since, NULL, NAME, IN_JSON, as_text(it->since))                                              \
    X(launches, NULL, COUNT, IN_JSON, as_count(it->totals.launches))                               \
    X(kernels, NULL, COUNT, IN_JSON, as_count(it->totals.kernels))                                 \
    X(compiles, NULL, COUNT, IN_JSON, as_count(it->totals.compiles))                               \
    X(loads, NULL, COUNT, IN_JSON, as_count(it->totals.loads))                                     \
    X(processes, NULL, COUNT, IN_JSON, as_count(it->processes.count))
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
      .table = &resource_changes)
DEFINE_TABLE(diff_table, struct diff, DIFF_COLUMNS);
