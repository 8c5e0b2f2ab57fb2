/* What --by gives, in every format. */
#pragma once

#include "json.h"

void print_groups(const struct census *census, const struct query *query, FILE *out);
void add_groups_json(json_t *report, const struct census *census, const struct query *query);
