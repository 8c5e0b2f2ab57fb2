/* Folds the counters and ids in the names of ranges, marks and phases into "#". */
#pragma once

#include "census/load/reader.h"

/* Decides the name of each such node of the trace, for context_name. */
void fold_names(struct reader *reader);

/* The name under which a range, mark or phase is reported. */
static inline const char *context_name(const struct reader *reader,
                                       const struct trace_context *node)
{
    return memo_of(reader, node)->name;
}

/* Malloc'd: what the key of a range or phase in an earlier report of the run is called now. */
char *key_as_folded(const struct census *census, const char *key);
