/* Finds the stretch of time that --last stands for. */
#pragma once

#include "census/load/inputs.h"
#include "census/load/options.h"

/* Sets `last` to about the last `ns` of the traces, and `before` to about as long a stretch before
 * it, which is empty if the run is too short. Both start and end between intervals of the history.
 * Returns NULL, or a malloc'd reason why the traces have no such stretch. */
char *stretches_of_last(const path_list *traces, uint64_t ns, struct stretch *last,
                        struct stretch *before);
