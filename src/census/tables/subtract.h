/* Turns a census into what happened since an earlier report of the same run, for --since. */
#pragma once

#include "census/tables/snapshot.h"

/* How many of the processes of `a` are in `b` too. */
size_t processes_in_common(const struct census *a, const struct census *b);

/* `earlier` and `snapshot` both come from the report at `path`, and have the census's grouping and
 * scope. Returns NULL, or the name of something that the report has more of than the census. */
const char *census_subtract(struct census *census, const struct census *earlier,
                            const struct snapshot *snapshot, const char *path);
