/* Finds the trace files of the runs or traces that a user names. */
#pragma once

#include "base/text.h"
#include "run/run.h"

typedef VECTOR(char *) path_list;

/* `path` is a trace, a run, or a folder of runs, of which the newest is taken. If `only` is set,
 * traces of other runs are skipped. `choices` may be NULL; it gets the number of runs in the
 * folder. Returns NULL, or why there is no trace. */
const char *inputs_add(path_list *traces, const char *path, const struct run *only,
                       size_t *choices);
void inputs_free(path_list *traces);
