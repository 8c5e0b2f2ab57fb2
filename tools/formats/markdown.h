/* Prints sheets and paragraphs as Markdown, in which the user's text stays plain text. */
#pragma once

#include "formats/sheet.h"

void markdown_print_sheet(const struct sheet *sheet, FILE *out);
void markdown_print_paragraph(const char *printable, FILE *out);
