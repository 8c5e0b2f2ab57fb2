/* Prints tables and paragraphs as text, Markdown or CSV, whichever the user asked for. */
#pragma once

#include "formats/sheet.h"

/* Prints the sheet and frees it. Only CSV shows a sheet that has no rows. */
void print_sheet(struct sheet sheet, FILE *out);
void print_table(const struct table *table, struct value rows, const struct view *view, FILE *out);

__attribute__((format(printf, 3, 4))) void print_paragraph(FILE *out, enum format format,
                                                           const char *pattern, ...);
/* The same for a malloc'd text, which it frees. */
void print_and_free(FILE *out, enum format format, char *text);
/* Starts some paragraphs, and returns their stream. CSV is one table, so they go to stderr. */
FILE *start_paragraphs(FILE *out, enum format format);
void print_notes(FILE *out, enum format format, const text_list *notes);
