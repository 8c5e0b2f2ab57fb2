/* Decides which loads and compiles get a record, and counts the others with an earlier one. */
#pragma once

#include "trace/format.h"

#include <stdbool.h>

/* A load or compile that is about to be recorded. */
struct code_call {
    enum trace_kind kind;
    struct digest code; /* of the image or request; unknown if it cannot be compared */
    uint64_t how;       /* calls are counted together only if this is equal */
    struct trace_event *event;

    /* These are results. */
    uint32_t flags; /* enum trace_repeats_flag; with ANY_CODE, the record must name no code */
    struct digest key;
};

/* These need the lock. */

/* Counts the call with an earlier record, and gives that. Otherwise it gives 0: then append a
 * record, whose event this may have changed, and pass it to repeats_remember. */
trace_ref repeats_count(struct code_call *call);
void repeats_remember(const struct code_call *call, trace_ref record);
/* Gives `record`, or an earlier load if this code has been loaded several times. */
trace_ref repeats_load_for_kernels(const struct code_call *call, trace_ref record);

void repeats_after_fork(void);
