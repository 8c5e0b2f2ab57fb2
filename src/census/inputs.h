/* From what a user names, runs or single traces, to trace files. */
#pragma once

#include "base/text.h"
#include "run/run.h"

typedef VECTOR(char *) path_list;

/* Adds a trace, a run's traces, or those of the newest run in a folder of runs. With `only`, just
 * that run's. `choices`, unless NULL, gets the number of runs that it chose from. NULL on success;
 * else why there is none. */
const char *inputs_add(path_list *traces, const char *path, const struct run *only,
                       size_t *choices);
void inputs_free(path_list *traces);
