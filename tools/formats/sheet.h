/* Turns the rows of a table into a grid of texts, for a terminal, Markdown or CSV. */
#pragma once

#include "census/tables/table.h"

#include <stdio.h>

struct sheet {
    enum format format;
    column_list columns;
    VECTOR(char *) cells;  /* row by row; control characters are escaped */
    size_t rows, left_out; /* the rows in it, and those that --top cut off */
};

struct sheet sheet_of(const struct table *table, struct value rows, const struct view *view);
/* Adds the rows of another table that has the same columns. */
void sheet_add(struct sheet *sheet, const struct table *table, struct value rows,
               const struct view *view);
void sheet_free(struct sheet *sheet);

/* These are in csv.c and markdown.c. The user's text stays plain text in both. */
void csv_print_sheet(const struct sheet *sheet, FILE *out);
void markdown_print_sheet(const struct sheet *sheet, FILE *out);
void markdown_print_paragraph(const char *printable, FILE *out);

static inline char *sheet_cell(const struct sheet *sheet, size_t row, size_t column)
{
    return sheet->cells.items[row * sheet->columns.count + column];
}

static inline bool sheet_has_numbers(const struct sheet *sheet, size_t column)
{
    enum value_type type = sheet->columns.items[column].column->type;
    return type != TYPE_WORDS && type != TYPE_NAME;
}

static inline bool sheet_has_names(const struct sheet *sheet, size_t column)
{
    return sheet->columns.items[column].column->type == TYPE_NAME;
}
