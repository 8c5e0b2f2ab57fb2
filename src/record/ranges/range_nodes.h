/* From a range's or mark's name to its node in the context tree. Call these without the lock. */
#pragma once

#include "record/ranges/ranges.h"
#include "record/timing/timeline.h"

/* Also counts one instance, and opens `span` in a timeline. 0 when the trace takes no more. */
trace_ref range_node_enter(trace_ref parent, enum trace_context_kind kind, const void *domain,
                           struct range_name name, struct timeline_span *span);
