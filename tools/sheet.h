/* Rows of text, as a terminal table, Markdown or CSV. Whatever a cell holds stays text. */
#pragma once

#include "query.h"

#include <stdio.h>

enum column_kind {
    COLUMN_NUMBER,
    COLUMN_WORD,
    COLUMN_PROSE, /* wraps in a narrow terminal */
    COLUMN_NAME,  /* wraps too, and is code in Markdown */
};

struct column {
    const char *title;
    enum column_kind kind;
};

struct sheet {
    const struct column *columns; /* up to one with no title */
    VECTOR(char *) cells;
};

/* Adds the next cell, and takes over the malloc'd `text`. */
void sheet_take(struct sheet *sheet, char *text);
/* Copies; NULL is an empty cell. */
void sheet_add(struct sheet *sheet, const char *text);
/* Prints and frees. A sheet with no rows shows only in CSV. */
void sheet_print(struct sheet *sheet, FILE *out, enum format format);

/* A paragraph beside the sheets, broken to fit a terminal. Takes over `text`. */
void print_paragraph(FILE *out, enum format format, char *text);
void print_notes(FILE *out, enum format format, const struct census *census);

/* All malloc'd. In CSV numbers are bare. */
char *count_text(uint64_t count, enum format format);
char *counted(uint64_t count, const char *one, const char *many);
char *share_text(uint64_t part, uint64_t whole, enum format format);
char *duration_text(uint64_t ns);
/* Appends `more` to `*text`, after `separator` unless that is empty, and takes `more` over. */
void text_join(char **text, const char *separator, char *more);
