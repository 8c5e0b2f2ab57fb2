#include "groups.h"

#include "report.h"
#include "times.h"

#include <ctype.h>

enum {
    INDENT = 2,
    DEEPEST_INDENT = 24
};

static bool is_tree(enum group_key by)
{
    return by == BY_RANGE || by == BY_STACK;
}

static bool may_be_inferred(enum group_key by)
{
    return by == BY_LINE || by == BY_FUNCTION || by == BY_STACK;
}

static char *key_of(const struct group *group, enum group_key by)
{
    return group_key(group, by == BY_STACK ? ';' : '/');
}

static bool has_own(const struct group *group)
{
    bool any = group->launches || group->gpu.count;
    for (enum work_class class = 0; class < WORK_CLASSES; class ++)
        any |= group->work[class].count > 0;
    return any;
}

/* A framework's frame that only passes the call on. */
static bool is_passage(const struct group *group)
{
    return group->is_machinery && group->children == 1 && !has_own(group);
}

static const struct group *shown_parent(const struct group *group)
{
    do
        group = group->parent;
    while (group && is_passage(group));
    return group;
}

/* A stack's key holds its callers, so they need rows only where the tree is drawn. */
static bool has_row(const struct group *group, const struct query *query)
{
    if (query->options.by == BY_STACK && query->format != FORMAT_TABLE)
        return has_own(group);
    return !is_passage(group) && (group->total || !query->options.filter);
}

/* A run of calls that never branches stays on one level. */
static char *indented(const struct group *group, enum group_key by)
{
    int levels = 0;
    for (const struct group *above = shown_parent(group), *next; above; above = next) {
        next = shown_parent(above);
        levels +=
            by == BY_RANGE || above->children > 1 || has_own(above) || !next || next->children > 1;
    }
    return text_format("%*s%s", INDENT * (levels < DEEPEST_INDENT ? levels : DEEPEST_INDENT), "",
                       group->name);
}

static char *per_instance(const struct group *group)
{
    if (!group->instances)
        return text_format("%s", "");
    if (group->total % group->instances == 0)
        return count_text(group->total / group->instances, FORMAT_CSV);
    return text_format("%.2f", (double)group->total / (double)group->instances);
}

static char *unless_zero(uint64_t count, enum format format)
{
    return count ? count_text(count, format) : text_format("%s", "");
}

static uint64_t own_host_ns(const struct group *group)
{
    struct amounts all = {0};
    for (enum work_class class = 0; class < WORK_CLASSES; class ++)
        amounts_merge(&all, &group->work[class]);
    return all.host_ns;
}

/* Titles and cells in one place, so that they cannot drift apart. With no group, the titles. */
static void add_row(struct sheet *sheet, struct column *titles, const struct group *group,
                    const struct census *census, const struct query *query)
{
    enum group_key by = query->options.by;
    enum format format = query->format;
    bool csv = format == FORMAT_CSV;
#define CELL(title, csv_title, kind, text) \
    (group ? sheet_take(sheet, text)       \
           : (void)(*titles++ = (struct column){csv ? (csv_title) : (title), kind}))

    if (is_tree(by) && !csv)
        CELL("TOTAL", NULL, COLUMN_NUMBER, count_text(group->total, format));
    CELL(is_tree(by) ? "OWN" : "LAUNCHES", "launches", COLUMN_NUMBER,
         count_text(group->launches, format));
    CELL("SHARE", "share", COLUMN_NUMBER,
         share_text(csv ? group->launches : group->total, census->totals.launches, format));
    if (!is_tree(by) || csv)
        CELL("KERNELS", "kernels", COLUMN_NUMBER, count_text(group->kernels, format));
    if (by == BY_RANGE && csv)
        CELL(NULL, "total_launches", COLUMN_NUMBER, count_text(group->total, format));
    if (by == BY_RANGE) {
        CELL("INSTANCES", "instances", COLUMN_NUMBER, unless_zero(group->instances, format));
        CELL("EACH", "per_instance", COLUMN_NUMBER, per_instance(group));
    }
    if (may_be_inferred(by))
        CELL("INFERRED", "inferred", COLUMN_NUMBER,
             csv ? count_text(group->inferred, format) : unless_zero(group->inferred, format));

    if (!csv) {
        CELL("GPU TIME", NULL, COLUMN_NUMBER,
             gpu_total_cell(&group->total_gpu, group->total, format));
        if (!is_tree(by))
            CELL("GPU MEAN", NULL, COLUMN_NUMBER,
                 time_cell(gpu_mean_ns(&group->gpu), group->gpu.count, format));
        CELL("COPIES", NULL, COLUMN_NUMBER, unless_zero(group->work[WORK_COPIES].count, format));
        CELL("WAITS", NULL, COLUMN_NUMBER, unless_zero(group->work[WORK_WAITS].count, format));
        CELL("HOST BLOCKED", NULL, COLUMN_NUMBER,
             time_cell(group->total_host_ns, group->total_host_ns, format));
    }

    static char title[16];
    for (size_t i = 0; !group && group_key_name(by)[i]; i++)
        title[i] = (char)toupper(group_key_name(by)[i]);
    CELL(title, "key", COLUMN_NAME,
         format == FORMAT_TABLE ? indented(group, by) : key_of(group, by));
    if (csv) {
        CELL(NULL, "gpu_ns", COLUMN_NUMBER,
             time_cell(group->gpu.total_ns, group->gpu.count, format));
        CELL(NULL, "gpu_mean_ns", COLUMN_NUMBER,
             time_cell(gpu_mean_ns(&group->gpu), group->gpu.count, format));
        CELL(NULL, "gpu_min_ns", COLUMN_NUMBER,
             time_cell(group->gpu.min_ns, group->gpu.count, format));
        CELL(NULL, "gpu_max_ns", COLUMN_NUMBER,
             time_cell(group->gpu.max_ns, group->gpu.count, format));
        for (enum work_class class = 0; class < WORK_CLASSES; class ++)
            CELL(NULL, work_class_name(class), COLUMN_NUMBER,
                 count_text(group->work[class].count, format));
        CELL(NULL, "copied_bytes", COLUMN_NUMBER,
             count_text(group->work[WORK_COPIES].bytes, format));
        CELL(NULL, "host_blocked_ns", COLUMN_NUMBER, count_text(own_host_ns(group), format));
    }
#undef CELL
}

static void print_marks(const struct census *census, enum format format, FILE *out)
{
    static const struct column columns[] = {{"COUNT", COLUMN_NUMBER}, {"MARK", COLUMN_NAME}, {0}};
    struct sheet sheet = {.columns = columns};
    vector_each(mark, &census->marks) {
        if ((*mark)->instances) {
            sheet_take(&sheet, count_text((*mark)->instances, format));
            sheet_take(&sheet, key_of(*mark, BY_RANGE));
        }
    }
    sheet_print(&sheet, out, format);
}

void print_groups(const struct census *census, const struct query *query, FILE *out)
{
    struct column columns[24] = {0};
    struct sheet sheet = {.columns = columns};
    add_row(&sheet, columns, NULL, census, query);
    size_t shown = 0;
    size_t all = 0;
    vector_each(group, &census->groups) {
        if (has_row(*group, query) && query_has_room(query, all++)) {
            add_row(&sheet, NULL, *group, census, query);
            shown++;
        }
    }
    sheet_print(&sheet, out, query->format);
    print_rest(shown, all, query->format, out);
    if (query->format != FORMAT_CSV)
        print_marks(census, query->format, out);
}

static json_t *json_of_group(const struct group *group, enum group_key by)
{
    json_t *row = must(json_pack("{so sI sI}", "key", json_take_text(key_of(group, by)), "launches",
                                 NUMBER(group->launches), "kernels", NUMBER(group->kernels)));
    with_work(with_gpu_time(row, &group->gpu), group->work);
    if (may_be_inferred(by))
        json_object_set_new(row, "inferred", json_integer(NUMBER(group->inferred)));
    if (by != BY_RANGE)
        return row;
    json_object_set_new(row, "total_gpu_ns",
                        group->total_gpu.count ? json_integer(NUMBER(group->total_gpu.total_ns))
                                               : json_null());
    /* A range that a graph's kernels bring along was not entered at the replay. */
    bool entered = group->instances;
    json_object_update_new(
        row, json_pack(
                 "{sI so so ss?}", "total_launches", NUMBER(group->total), "instances",
                 entered ? json_integer(NUMBER(group->instances)) : json_null(), "per_instance",
                 entered ? json_real((double)group->total / (double)group->instances) : json_null(),
                 "domain", group->domain));
    return row;
}

void add_groups_json(json_t *report, const struct census *census, const struct query *query)
{
    json_t *groups = json_array();
    vector_each(group, &census->groups)
        if (has_row(*group, query) && query_has_room(query, json_array_size(groups)))
            json_array_append_new(groups, json_of_group(*group, query->options.by));
    json_object_set_new(report, "groups", groups);
    if (query->options.by != BY_RANGE)
        return;

    json_t *marks = json_array();
    vector_each(mark, &census->marks)
        if ((*mark)->instances)
            json_array_append_new(marks, json_pack("{so sI}", "key",
                                                   json_take_text(key_of(*mark, BY_RANGE)), "count",
                                                   NUMBER((*mark)->instances)));
    json_object_set_new(report, "marks", marks);
}
