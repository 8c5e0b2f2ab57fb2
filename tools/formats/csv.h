/* Prints a sheet as CSV, in which the user's text never becomes a spreadsheet's formula. */
#pragma once

#include "formats/sheet.h"

void csv_print_sheet(const struct sheet *sheet, FILE *out);
