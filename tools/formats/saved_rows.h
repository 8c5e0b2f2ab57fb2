/* Reads the rows of a saved JSON report through the declarations of their tables. */
#pragma once

#include "census/tables/snapshot.h"
#include "formats/json_file.h"

/* Sets the sums and properties of `row` from those that `object` has. A sum is added to. */
void saved_fill_row(struct census *census, const struct json_file *file, const struct table *table,
                    void *row, const json_t *object);
/* Takes every counter of the report. `saved` is what saved_read made of it. The snapshot must not
 * outlive the file's JSON. */
struct snapshot saved_snapshot(const struct census *saved, struct json_file file);
