/* Applies --since: subtracts each saved report from the run that it belongs to. */
#pragma once

#include "census/load/inputs.h"
#include "census/load/model.h"
#include "formats/json_file.h"

/* Ends the program if a report belongs to none of `censuses`, or does not fit its own. `files` may
 * be NULL. Else it has, for each census, the saved report that it was read from, or no root. */
void subtract_saved(const path_list *reports, struct census *censuses,
                    const struct json_file *files, size_t count);
