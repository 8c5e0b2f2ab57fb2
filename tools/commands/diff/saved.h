/* A saved JSON report as a census again, as far as it holds one. */
#pragma once

#include "census/census.h"
#include "commands/diff/json_file.h"

/* Whether a path is a file that is no trace. */
bool is_saved_report(const char *path);

/* Takes the grouping, filter and --after from `options`, and the scope from the file. With
 * its `needs_all`, every count must be there. Ends the program where it cannot give true counts. */
void saved_read(struct census *census, const struct json_file *file,
                const struct census_options *options);
/* Ends the program unless it was saved with that --phase and --range. */
void saved_check_scope(const struct census *saved, const char *path,
                       const struct census_options *wanted);

/* Between saved.c and saved_details.c. */
struct kernel *saved_kernel(struct census *census, const char *symbol);
struct amounts saved_amounts(const struct json_file *file, const json_t *object);
/* What only --since needs: shapes, refusals, operations and the like. */
void saved_read_details(struct census *census, const struct json_file *file);
