/* Prints the report of a census, in any format. */
#pragma once

#include "commands/query.h"

#include <stdio.h>

void print_report(const struct census *census, const struct query *query, FILE *out);
/* Prints the line that adds up compiles, links and loads. */
void print_run_totals(const struct census *census, enum format format, FILE *out);
void print_code_totals(const struct totals *totals, enum format format, FILE *out);
void print_memory_totals(const struct census *census, enum format format, FILE *out);
void print_finding_list(const finding_list *findings, enum format format, FILE *out);
