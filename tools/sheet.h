/* Rows of text, as a terminal table, Markdown or CSV. Whatever a cell holds stays text. */
#pragma once

#include "figures.h"

#include <stdio.h>

enum column_kind {
    COLUMN_NUMBER,
    COLUMN_DETAIL, /* a number that is left out, the last first, before names get too short */
    COLUMN_WORD,   /* wraps in a narrow terminal */
    COLUMN_NAME,   /* is shortened there, and is code in Markdown */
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
