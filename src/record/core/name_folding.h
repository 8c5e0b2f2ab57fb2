/* Folds the counters and ids in the names of ranges, marks and phases, so that the trace stays
 * small. */
#pragma once

#include "names/name_parts.h"

/* Returns the name to record, which is valid until the next call. `kind` is that of its context
 * node. `is_settled` says that the name has come before and is kept whole. Needs the lock. */
struct span name_fold(const char *name, uint32_t kind, bool *is_settled);
void name_folding_after_fork(void);
