/* Prints which ranks of a job differ most from the others. */
#pragma once

#include "census/tables/table.h"

#include <stdio.h>

void print_rank_differences(const struct census *census, enum format format, FILE *out);
