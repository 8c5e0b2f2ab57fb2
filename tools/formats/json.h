/* Writes tables as JSON. docs/reference/reports.md lists the keys, which never go away. */
#pragma once

#include "census/tables/table.h"

#include <jansson.h>
#include <stdio.h>

#define NUMBER(value) ((json_int_t)(value))

json_t *json_of_row(const struct table *table, const void *row, const struct view *view);
json_t *json_of_rows(const struct table *table, struct value rows, const struct view *view);
/* Takes over the malloc'd `text`. */
json_t *json_take_text(char *text);
/* Escapes the bytes that are not UTF-8. NULL gives JSON's null. */
json_t *json_of_bytes(const char *bytes);

/* Prints the document and frees it. */
void json_print(json_t *document, FILE *out);
/* Prints one row as a document. `row_flags` are Jansson's flags for the rows of its lists. */
void json_print_row(const struct table *table, const void *row, const struct view *view,
                    size_t row_flags, FILE *out);
/* Prints what `kprof report --format json` gives. */
void json_print_report(const struct census *census, size_t top, FILE *out);
