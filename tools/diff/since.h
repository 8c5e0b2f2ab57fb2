/* --since: takes saved reports from the runs that they are of. */
#pragma once

#include "census/census.h"
#include "census/inputs.h"

/* Ends the program when a report is of none of `censuses`, or does not fit one that it is of. */
void subtract_saved(const path_list *reports, struct census *censuses, size_t count);
