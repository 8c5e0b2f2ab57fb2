/* Calls into libraries, as a part of a report. */
#pragma once

#include "json.h"

void print_calls(const struct census *census, const struct query *query, FILE *out);
/* Adds `calls` and `call_libraries` to `object`, and returns it. */
json_t *with_calls(json_t *object, const struct census *census);
