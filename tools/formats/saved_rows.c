/* Reads the rows of a saved JSON report through the declarations of their tables. */
#include "formats/saved_rows.h"

#include "census/tables/report_table.h"

/* The rows of a list are its values, or the iterators of an object's members. */
static struct value rows_of(json_t *list)
{
    row_list rows = {0};
    for (size_t i = 0; i < json_array_size(list); i++)
        *APPEND(&rows) = json_array_get(list, i);
    for (void *at = json_object_iter(list); at; at = json_object_iter_next(list, at))
        *APPEND(&rows) = at;
    struct value value = known_if(list, POINTERS(rows));
    value.owned = (void *)rows.items;
    return value;
}

static struct value member_value(struct json_file file, const struct column *column,
                                 const json_t *object)
{
    const char *key = column->key;
    /* An earlier release's report lacks the properties that came later. */
    file.needs_all &= column->merge != MERGE_SAME && !column->came_later;
    bool is_counted = column->merge != MERGE_IDENTITY && column->merge != MERGE_SECOND_IDENTITY;
    enum need need = file.needs_all && is_counted && !column->can_be_null ? REQUIRED : OPTIONAL;
    if (type_is_text(column->type))
        return as_text(json_file_text(&file, object, key, OPTIONAL));
    if (column->type == TYPE_OBJECT)
        return as_object(json_file_value(&file, object, key, JSON_OBJECT, need));
    if (column->type == TYPE_LIST)
        return rows_of(json_file_value(
            &file, object, key,
            column->table->json_form == ROW_AS_MEMBER ? JSON_OBJECT : JSON_ARRAY, need));
    if (type_is_real(column->type)) {
        const json_t *real = json_file_value(&file, object, key, JSON_REAL, OPTIONAL);
        return known_if(real, as_real(json_number_value(real)));
    }
    struct value count = as_count(json_file_count(&file, object, key, need));
    const json_t *number = json_object_get(object, key);
    return known_if(json_is_number(number), count);
}

static struct value saved_value(const struct table *table, const struct column *column,
                                const void *row, const struct view *view)
{
    const struct json_file *file = view->context;
    if (table->json_form == ROW_AS_OBJECT)
        return member_value(*file, column, row);
    if (table->json_form == ROW_AS_VALUE)
        return as_count(json_file_as_count(file, row, column->key));
    return column == table->columns ? as_text(json_object_iter_key((void *)row))
                                    : as_count(json_file_as_count(
                                          file, json_object_iter_value((void *)row), column->key));
}

struct snapshot saved_snapshot(const struct census *saved, struct json_file file)
{
    file.needs_all = true;
    struct view view = {saved, FORMAT_JSON, .context = &file, .get = saved_value};
    return snapshot_take(&report_table, file.root, &view);
}

void saved_fill_row(struct census *census, const struct json_file *file, const struct table *table,
                    void *row, const json_t *object)
{
    struct view view = {.census = census, .format = FORMAT_JSON};
    table_each(column, table) {
        if (column->merge != MERGE_SUM && column->merge != MERGE_SAME)
            continue;
        struct value field = table_value(table, column, row, &view);
        struct value saved = member_value(*file, column, object);
        if (column->merge == MERGE_SUM) {
            add_to((uint64_t *)&saved.number, field.number);
            saved.is_known = true;
        } else if (type_is_text(column->type)) {
            saved.text = text_pool_add(&census->texts, saved.text);
        }
        value_store(field, saved);
    }
}

uint64_t saved_count(const struct json_file *file, const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return !value || json_is_null(value) ? COUNT_UNKNOWN : json_file_as_count(file, value, key);
}

static uint64_t count_or_zero(const struct json_file *file, const json_t *object, const char *key)
{
    uint64_t count = saved_count(file, object, key);
    return count == COUNT_UNKNOWN ? 0 : count;
}

/* A report has only the sum of the two kinds of error. */
void saved_add_time(struct gpu_time *sum, const struct json_file *file, const json_t *object)
{
    if (saved_count(file, object, "gpu_ns") != COUNT_UNKNOWN)
        gpu_time_merge(sum, &(struct gpu_time){
                                .count = count_or_zero(file, object, "timed_launches"),
                                .total_ns = count_or_zero(file, object, "gpu_ns"),
                                .bias_ns = (double)count_or_zero(file, object, "gpu_error_ns")});
}

bool saved_add_work(struct amounts *work, const struct json_file *file, const json_t *object)
{
    uint64_t syncs = saved_count(file, json_object_get(object, "waits"), "count");
    uint64_t memcpys = saved_count(file, json_object_get(object, "copies"), "count");
    if (syncs == COUNT_UNKNOWN || memcpys == COUNT_UNKNOWN)
        return false;
    add_to(&work[WORK_SYNCS].count, syncs);
    add_to(&work[WORK_MEMCPYS].count, memcpys);
    return true;
}

struct config_count saved_usual_config(const struct json_file *file, const json_t *kernel)
{
    const json_t *shape = json_array_get(json_object_get(kernel, "shapes"), 0);
    struct config_count usual = {.launches = count_or_zero(file, shape, "launches")};
    usual.config.shared_bytes = (uint32_t)count_or_zero(file, shape, "shared_bytes");
    for (size_t i = 0; i < 3; i++) {
        const json_t *grid = json_array_get(json_object_get(shape, "grid"), i);
        const json_t *block = json_array_get(json_object_get(shape, "block"), i);
        usual.config.grid[i] = grid ? (uint32_t)json_file_as_count(file, grid, "grid") : 0;
        usual.config.block[i] = block ? (uint32_t)json_file_as_count(file, block, "block") : 0;
    }
    return usual;
}
