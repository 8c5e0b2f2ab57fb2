/* Reads a saved JSON report back into a census, as far as `kprof diff` needs one. */
#pragma once

#include "census/load/model.h"
#include "formats/json_file.h"

/* Whether the path is a file, but not a trace. */
bool is_saved_report(const char *path);

/* Takes the grouping, filter and --after from `options`, and the scope from the file. If the
 * groups can be made from the kernels, they are added to the file's JSON. Ends the program if the
 * file cannot give true counts. */
void saved_read(struct census *census, const struct json_file *file,
                const struct census_options *options);
/* Ends the program unless it was saved with that --phase and --range. */
void saved_check_scope(const struct census *saved, const char *path,
                       const struct census_options *wanted);
