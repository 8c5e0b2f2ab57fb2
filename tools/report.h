/* The census in any format. */
#pragma once

#include "sheet.h"

void print_report(const struct census *census, const struct query *query, FILE *out);
/* The line on compiles, links and loads. */
void print_code_totals(const struct totals *totals, enum format format, FILE *out);
/* Says how many rows --top left out. */
void print_rest(size_t shown, size_t all, enum format format, FILE *out);
