/* Writes what the page shows beyond the JSON report. Only the page reads it, so its keys may
 * change. A kernel is given by its position in the report's `kernels`. */
#pragma once

#include "formats/json.h"

void print_details_json(const struct census *census, FILE *out);

/* `rows` gives each kernel's position in the report, plus one. */
json_t *json_of_rank_counts(const struct census *census, const struct index *rows);
json_t *json_of_history(const struct census *census, const struct index *rows);
