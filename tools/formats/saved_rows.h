/* Reads the rows of a saved JSON report through the declarations of their tables. */
#pragma once

#include "census/tables/snapshot.h"
#include "formats/json_file.h"

/* Sets the sums and properties of `row` from those that `object` has. A sum is added to. */
void saved_fill_row(struct census *census, const struct json_file *file, const struct table *table,
                    void *row, const json_t *object);
/* A count that an earlier release did not save, or that may be null. It is then COUNT_UNKNOWN. */
uint64_t saved_count(const struct json_file *file, const json_t *object, const char *key);
/* Adds the GPU time of a kernel, graph, group or the totals to `sum`, if it has any. */
void saved_add_time(struct gpu_time *sum, const struct json_file *file, const json_t *object);
/* Adds the syncs and memcpys of a group or the totals to `work`. False if it has none saved. */
bool saved_add_work(struct amounts *work, const struct json_file *file, const json_t *object);
/* The most launched configuration of a kernel. It has no launches if none was saved. */
struct config_count saved_usual_config(const struct json_file *file, const json_t *kernel);
/* Takes every counter of the report. `saved` is what saved_read made of it. The snapshot must not
 * outlive the file's JSON. */
struct snapshot saved_snapshot(const struct census *saved, struct json_file file);
