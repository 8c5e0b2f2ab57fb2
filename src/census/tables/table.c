/* Picks the columns and rows of a table that a format shows, and gets their values. */
#include "census/tables/table.h"

#include <assert.h>
#include <ctype.h>
#include <stdio.h>

#define TEXT_COLUMNS(X) X(text, "TEXT", WORDS, IN_JSON, as_text(it))
DEFINE_TABLE(text_table, char, TEXT_COLUMNS, .json_form = ROW_AS_VALUE,
             .sqlite_layout = "note=text");

static unsigned format_bit(const struct view *view)
{
    return is_for_people(view) ? IN_TEXT : 1U << view->format;
}

struct value table_value(const struct table *table, const struct column *column, const void *row,
                         const struct view *view)
{
    struct value value = view->get ? view->get(table, column, row, view)
                                   : table->get(row, column - table->columns, view);
    if (value.type == TYPE_OF_COLUMN)
        value.type = column->type;
    return value;
}

/* Returns the end of the columns if there is no such key. Its values are all empty. */
static const struct column *find_column(const struct table *table, const char *key)
{
    const struct column *column = table->columns;
    while (column->key && strcmp(column->key, key) != 0)
        column++;
    return column;
}

const struct column *table_column(const struct table *table, const char *key)
{
    const struct column *column = find_column(table, key);
    assert(column->key);
    return column;
}

static void add_column(column_list *columns, const struct column *column, const char *name,
                       const struct view *view)
{
    vector_each(each, columns)
        if (each->column == column && column->key)
            return;
    if (!column_exists(column, view))
        return;
    if (is_for_people(view))
        name = column->heading ? column->heading : view->subject;
    struct named_column *added = APPEND(columns);
    added->column = column;
    snprintf(added->name, sizeof added->name, "%s", name);
    for (char *letter = added->name; is_for_people(view) && *letter; letter++)
        *letter = (char)toupper(*letter);
}

column_list layout_columns(const struct table *table, const char *layout, const struct view *view)
{
    column_list columns = {0};
    char *words = must(strdup(layout ? layout : ""));
    for (char *rest, *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        bool may_be_empty = strchr(word, '?');
        const char *name = strsep(&word, "=?");
        const char *key = word && *word ? word : name;
        add_column(&columns, (may_be_empty ? find_column : table_column)(table, key), name, view);
    }
    free(words);
    return columns;
}

column_list table_columns(const struct table *table, const struct view *view)
{
    enum format format = is_for_people(view) ? FORMAT_TEXT : view->format;
    const char *layouts[] = {[FORMAT_TEXT] = table->text_layout,
                             [FORMAT_CSV] = table->csv_layout,
                             [FORMAT_SQLITE] = table->sqlite_layout};
    column_list columns = layout_columns(table, layouts[format], view);
    table_each(column, table)
        if (column->formats & format_bit(view))
            add_column(&columns, column, column->key, view);
    return columns;
}

row_list table_rows(const struct table *table, struct value list, const struct view *view,
                    size_t *left_out)
{
    row_list rows = {0};
    size_t listed = 0;
    for (size_t i = 0; i < list.count; i++) {
        const void *row = value_row(list, i);
        if (table->is_listed && !table->is_listed(row, view))
            continue;
        if (listed++ < view->top || !view->top || !(table->top_applies_to & format_bit(view)))
            *APPEND(&rows) = row;
    }
    if (left_out)
        *left_out = listed - rows.count;
    return rows;
}
