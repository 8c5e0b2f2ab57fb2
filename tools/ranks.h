/* The ranks of a job, as a part of a report. */
#pragma once

#include "json.h"

/* Names the ranks that differ most from the usual. */
void print_rank_differences(const struct census *census, enum format format, FILE *out);
json_t *json_of_ranks(const struct census *census);
