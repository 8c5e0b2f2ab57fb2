/* Prints sheets and paragraphs as plain text that fits the terminal's width. */
#pragma once

#include "formats/sheet.h"

enum {
    COLUMN_GAP = 2
};

void terminal_print_sheet(struct sheet *sheet, FILE *out);
void terminal_print_paragraph(const char *printable, FILE *out);

/* Chooses a width for each column, so that a row fits into `room` if it can. A column of width 0 is
 * left out. Names are then shortened to their widths. `room` is 0 for no limit. A column of
 * numbers is at least `least_number` wide. The result is malloc'd. */
size_t *sheet_fit(struct sheet *sheet, size_t room, size_t least_number);
