/* Makes a census from trace files, and sorts its rows. */
#pragma once

#include "census/load/inputs.h"
#include "census/load/model.h"

/* Adds up the traces. One that cannot be read gets a note, and the result is then false. */
bool census_read(struct census *census, const struct census_options *options,
                 const path_list *traces);
/* Completes a census after census_read: labels, origins, groups, order and notes. */
void census_finish(struct census *census);
/* Sorts the rows and drops the empty ones. Call it again after counts have changed. */
void census_sort(struct census *census);
/* The part of census_sort that sorts launch configurations and sets resources. It needs no labels.
 */
void census_set_resources(struct census *census);
