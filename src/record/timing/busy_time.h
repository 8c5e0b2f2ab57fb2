/* Records how long each GPU is busy, and which launches end its idle gaps. */
#pragma once

#include "trace/format.h"

/* The calling thread's context for timed_place_of. Call it without the lock. */
trace_ref context_with_python(void);

/* Both need the lock, and return NULL when the trace has no room. */
struct trace_device_time *device_time_of(int32_t device);
/* `cell` is the cell's offset in the units of a ref. */
struct trace_timed_place *timed_place_of(trace_ref cell, trace_ref context);
/* The record for gaps of about that length. */
struct trace_timed_place *gap_place_of(trace_ref cell, trace_ref context, uint64_t gap_ns);
