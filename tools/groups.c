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
    return by == BY_RANGE || by == BY_STACK || by == BY_CALL;
}

static bool has_instances(enum group_key by)
{
    return by == BY_RANGE || by == BY_CALL;
}

static bool may_be_inferred(enum group_key by)
{
    return by == BY_LINE || by == BY_FUNCTION || by == BY_STACK;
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
    /* What a library calls for itself is of interest here only if it launches or copies. */
    if (query->options.by == BY_CALL && group->parent)
        return group->total || group->total_host_ns;
    return !is_passage(group) && (group->total || !query->options.filter);
}

/* A run of calls that never branches stays on one level. */
static char *indented(const struct group *group, enum group_key by)
{
    int levels = 0;
    for (const struct group *above = shown_parent(group), *next; above; above = next) {
        next = shown_parent(above);
        levels +=
            by != BY_STACK || above->children > 1 || has_own(above) || !next || next->children > 1;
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

static uint64_t own_host_ns(const struct group *group)
{
    struct amounts all = {0};
    for (enum work_class class = 0; class < WORK_CLASSES; class ++)
        amounts_merge(&all, &group->work[class]);
    return all.host_ns;
}

/* The other keys describe kernels only, and so does a filter. */
static bool has_operations(const struct query *query)
{
    enum group_key by = query->options.by;
    return !query->options.filter && by != BY_ORIGIN && by != BY_BUILT && by != BY_LIBRARY &&
           by != BY_SHAPE && by != BY_STREAM && by != BY_DEVICE;
}

/* A row that no column explains says what it is there for. Takes over `name`. */
static char *with_reason(char *name, const struct group *group, enum format format)
{
    if (format == FORMAT_CSV || group->launches || group->work[WORK_COPIES].count ||
        group->work[WORK_WAITS].count)
        return name;
    static const char *const words[WORK_CLASSES][2] = {
        [WORK_MEMSETS] = {"memset", "memsets"},
        [WORK_ALLOCATIONS] = {"allocation", "allocations"},
        [WORK_FREES] = {"free", "frees"}};
    char *reason = NULL;
    for (enum work_class class = 0; class < WORK_CLASSES; class ++)
        if (group->work[class].count)
            text_join(&reason, ", ",
                      counted(group->work[class].count, words[class][0], words[class][1]));
    if (reason)
        text_join(&name, " ", text_format("(%s)", reason));
    free(reason);
    return name;
}

static char *count_if(bool is_measured, uint64_t count)
{
    return is_measured ? count_text(count, FORMAT_CSV) : text_format("%s", "");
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
    /* These give way only where times crowd the row. */
    enum column_kind minor = census->gpu.count ? COLUMN_DETAIL : COLUMN_NUMBER;
    CELL("SHARE", "share", minor,
         share_text(csv ? group->launches : group->total, census->totals.launches, format));
    if (!is_tree(by) || csv)
        CELL("KERNELS", "kernels", minor, count_text(group->kernels, format));
    if (has_instances(by) && csv)
        CELL(NULL, "total_launches", COLUMN_NUMBER, count_text(group->total, format));
    if (has_instances(by)) {
        CELL(by == BY_CALL ? "CALLS" : "INSTANCES", "instances", COLUMN_NUMBER,
             count_unless_zero(group->instances, format));
        CELL("EACH", "per_instance", COLUMN_NUMBER, per_instance(group));
    }
    if (may_be_inferred(by))
        CELL("INFERRED", "inferred", COLUMN_NUMBER,
             csv ? count_text(group->inferred, format)
                 : count_unless_zero(group->inferred, format));

    if (!csv) {
        const struct gpu_time *gpu = group ? &group->total_gpu : NULL;
        CELL("GPU TIME", NULL, COLUMN_NUMBER, gpu_total_cell(gpu, group->total, format));
        CELL("GPU MEAN", NULL, COLUMN_DETAIL, time_cell(gpu_mean_ns(gpu), gpu->count, format));
        CELL("GPU MIN", NULL, COLUMN_DETAIL, time_cell(gpu->min_ns, gpu->count, format));
        CELL("GPU MAX", NULL, COLUMN_DETAIL, time_cell(gpu->max_ns, gpu->count, format));
        CELL("COPIES", NULL, COLUMN_NUMBER, count_unless_zero(group->total_copies, format));
        CELL("WAITS", NULL, COLUMN_NUMBER, count_unless_zero(group->total_waits, format));
        /* Beside a call's name it would be taken for the time of the call. */
        CELL(by == BY_CALL ? "OPERATION TIME" : "HOST TIME", NULL, COLUMN_NUMBER,
             time_cell(group->total_host_ns, group->total_host_ns, format));
    }

    static char title[16];
    for (size_t i = 0; !group && group_key_name(by)[i]; i++)
        title[i] = (char)toupper(group_key_name(by)[i]);
    CELL(title, "key", COLUMN_NAME,
         with_reason(format == FORMAT_TABLE ? indented(group, by) : group_key(group, by), group,
                     format));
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
                 count_if(has_operations(query), group->work[class].count));
        CELL(NULL, "copied_bytes", COLUMN_NUMBER,
             count_if(has_operations(query), group->work[WORK_COPIES].bytes));
        CELL(NULL, "host_ns", COLUMN_NUMBER, count_if(has_operations(query), own_host_ns(group)));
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
            sheet_take(&sheet, group_key(*mark, BY_RANGE));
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

static json_t *json_of_group(const struct group *group, const struct query *query)
{
    enum group_key by = query->options.by;
    json_t *row =
        must(json_pack("{so sI so}", "key", json_take_text(group_key(group, by)), "launches",
                       NUMBER(group->launches), "kernels", json_of_count(group->kernels)));
    with_work(with_gpu_time(row, &group->gpu), has_operations(query) ? group->work : NULL);
    if (may_be_inferred(by))
        json_object_set_new(row, "inferred", json_integer(NUMBER(group->inferred)));
    if (!has_instances(by))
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
            json_array_append_new(groups, json_of_group(*group, query));
    json_object_set_new(report, "groups", groups);
    if (query->options.by != BY_RANGE)
        return;

    json_t *marks = json_array();
    vector_each(mark, &census->marks)
        if ((*mark)->instances)
            json_array_append_new(marks, json_pack("{so sI}", "key",
                                                   json_take_text(group_key(*mark, BY_RANGE)),
                                                   "count", NUMBER((*mark)->instances)));
    json_object_set_new(report, "marks", marks);
}
