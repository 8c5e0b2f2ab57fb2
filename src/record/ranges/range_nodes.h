/* Turns the name of an NVTX range or mark into its node in the context tree. */
#pragma once

#include "record/timing/timeline.h"

/* One of the two is set, or neither for an event with no name. */
struct range_name {
    const char *text;
    const void *registered;
};

/* Remembers the text of a registered string, or the name of a domain. */
void record_nvtx_handle(const void *handle, const char *text);
/* Gives the node, counts it once, and opens `span` if there is a timeline. It gives 0 when the
 * trace is full. Call it without the lock. */
trace_ref range_node_enter(trace_ref parent, enum trace_context_kind kind, const void *domain,
                           struct range_name name, struct timeline_span *span);
