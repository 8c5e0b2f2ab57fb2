/* Turns the rows of a table into a grid of texts, for a terminal, Markdown or CSV. */
#include "formats/sheet.h"

#include <inttypes.h>

/* CSV gets plain numbers, and people get units. */
static char *cell_text(struct value value, enum format format)
{
    bool is_plain = format == FORMAT_CSV;
    if (!value.is_known || type_is_text(value.type))
        return text_printable(value.is_known ? value.text : "");
    if (value.type == TYPE_FRACTION)
        return is_plain ? text_format("%.6g", value.real)
                        : text_format("%s", SHARE_TEXT(value.real));
    if (value.type == TYPE_REAL)
        return text_format("%.*f", value.real == (double)(uint64_t)value.real ? 0 : 2, value.real);
    if (is_plain || value.type == TYPE_ID || value.type == TYPE_FLAG)
        return text_format("%" PRId64, value.number);
    return text_format("%s%s", value.is_lower_bound ? ">" : "",
                       value.type == TYPE_NS      ? DURATION_TEXT(value.number)
                       : value.type == TYPE_BYTES ? BYTES_TEXT(value.number)
                                                  : COUNT_TEXT(value.number));
}

void sheet_add(struct sheet *sheet, const struct table *table, struct value rows,
               const struct view *view)
{
    column_list columns = table_columns(table, view);
    row_list shown = table_rows(table, rows, view, &sheet->left_out);
    vector_each(row, &shown) {
        vector_each(each, &columns) {
            struct value value = table_value(table, each->column, *row, view);
            *APPEND(&sheet->cells) = cell_text(value, view->format);
            free(value.owned);
        }
    }
    sheet->rows += shown.count;
    free((void *)shown.items);
    free(columns.items);
}

struct sheet sheet_of(const struct table *table, struct value rows, const struct view *view)
{
    struct sheet sheet = {.format = view->format, .columns = table_columns(table, view)};
    sheet_add(&sheet, table, rows, view);
    return sheet;
}

void sheet_free(struct sheet *sheet)
{
    vector_each(cell, &sheet->cells)
        free(*cell);
    free((void *)sheet->cells.items);
    free(sheet->columns.items);
}
