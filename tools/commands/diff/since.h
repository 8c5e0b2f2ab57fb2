/* --since: takes saved reports from the runs that they are of. */
#pragma once

#include "census/census.h"
#include "census/inputs.h"
#include "commands/diff/json_file.h"

/* Ends the program when a report is of none of `censuses`, or does not fit one that it is of. For
 * each census, `files` has the saved report that it was read from, or no root; it may be NULL. */
void subtract_saved(const path_list *reports, struct census *censuses,
                    const struct json_file *files, size_t count);
