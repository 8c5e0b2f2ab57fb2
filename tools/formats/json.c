/* Writes tables as JSON. */
#include "formats/json.h"

#include "census/findings/findings.h"
#include "census/tables/report_table.h"

json_t *json_take_text(char *text)
{
    json_t *string = must(json_string_nocheck(text));
    free(text);
    return string;
}

json_t *json_of_bytes(const char *bytes)
{
    return bytes ? json_take_text(text_valid(bytes)) : json_null();
}

void json_print(json_t *document, FILE *out)
{
    json_dumpf(document, out, JSON_INDENT(2));
    fputc('\n', out);
    json_decref(document);
}

static json_t *json_of_value(const struct column *column, struct value value,
                             const struct view *view)
{
    if (!value.is_known)
        return json_null();
    if (type_is_text(value.type))
        return json_string_nocheck(value.text);
    if (type_is_real(value.type))
        return json_real(value.real);
    if (value.type == TYPE_OBJECT)
        return json_of_row(column->table, value.rows, view);
    if (value.type == TYPE_LIST)
        return json_of_rows(column->table, value, view);
    return value.type == TYPE_FLAG ? json_boolean(value.number) : json_integer(value.number);
}

static json_t *json_of_cell(const struct table *table, const struct column *column, const void *row,
                            const struct view *view)
{
    struct value value = table_value(table, column, row, view);
    json_t *json = must(json_of_value(column, value, view));
    free(value.owned);
    return json;
}

static bool is_in_json(const struct column *column, const struct view *view)
{
    return column->formats & IN_JSON && column_exists(column, view);
}

json_t *json_of_row(const struct table *table, const void *row, const struct view *view)
{
    if (table->json_form == ROW_AS_VALUE)
        return json_of_cell(table, table->columns, row, view);
    json_t *object = must(json_object());
    table_each(column, table)
        if (is_in_json(column, view))
            json_object_set_new_nocheck(object, column->key,
                                        json_of_cell(table, column, row, view));
    return object;
}

json_t *json_of_rows(const struct table *table, struct value rows, const struct view *view)
{
    json_t *json = must(table->json_form == ROW_AS_MEMBER ? json_object() : json_array());
    row_list shown = table_rows(table, rows, view, NULL);
    vector_each(row, &shown) {
        if (table->json_form == ROW_AS_MEMBER)
            json_object_set_new(json, table_value(table, table->columns, *row, view).text,
                                json_of_cell(table, table->columns + 1, *row, view));
        else
            json_array_append_new(json, json_of_row(table, *row, view));
    }
    free((void *)shown.items);
    return json;
}

/* Takes over `json`. A line break in JSON text is never inside a string. */
static void print_indented(json_t *json, size_t flags, int indent, FILE *out)
{
    char *text = must(json_dumps(json, flags | JSON_ENCODE_ANY));
    for (char *rest = text; rest;) {
        fputs(strsep(&rest, "\n"), out);
        if (rest)
            fprintf(out, "\n%*s", indent, "");
    }
    free(text);
    json_decref(json);
}

/* Prints a row at a time: as one tree, 60,000 rows take 200 MB and most of the command's time. */
static void print_list(const struct table *table, struct value rows, const struct view *view,
                       size_t flags, FILE *out)
{
    row_list shown = table_rows(table, rows, view, NULL);
    for (size_t i = 0; i < shown.count; i++) {
        fputs(i ? ",\n    " : "[\n    ", out);
        print_indented(json_of_row(table, shown.items[i], view), flags, 4, out);
    }
    fputs(shown.count ? "\n  ]" : "[]", out);
    free((void *)shown.items);
}

void json_print_row(const struct table *table, const void *row, const struct view *view,
                    size_t row_flags, FILE *out)
{
    char before = '{';
    table_each(column, table) {
        if (!is_in_json(column, view))
            continue;
        fprintf(out, "%c\n  \"%s\": ", before, column->key);
        before = ',';
        struct value value = table_value(table, column, row, view);
        if (value.is_known && value.type == TYPE_LIST)
            print_list(column->table, value, view, row_flags, out);
        else
            print_indented(must(json_of_value(column, value, view)), JSON_INDENT(2), 2, out);
        free(value.owned);
    }
    fputs("\n}\n", out);
}

void json_print_report(const struct census *census, size_t top, FILE *out)
{
    /* Only JSON has this note, so it goes into a copy. */
    struct census copy = *census;
    copy.notes = (text_list){0};
    vector_each(note, &census->notes)
        *APPEND(&copy.notes) = *note;
    if (census->totals.kernels && !census->gpu.count && !census->since)
        *APPEND(&copy.notes) =
            "GPU time was not measured (--sample or --gpu-time), so gpu_ns is null.";

    finding_list findings = findings_of(census);
    struct view view = {&copy, FORMAT_JSON, top, .context = &findings};
    json_print_row(&report_table, &copy, &view, JSON_INDENT(2), out);
    findings_free(&findings);
    free((void *)copy.notes.items);
}
