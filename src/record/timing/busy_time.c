/* Records how long each GPU is busy, and which launches end its idle gaps. */
#include "record/timing/busy_time.h"

#include "record/core/context.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "record/stacks/stack.h"

trace_ref context_with_python(void)
{
    trace_ref context = stack_context(process_setting(SETTING_STACKS) | TRACE_STACKS_PYTHON);
    LOCKED();
    return context_in_phase(context);
}

/* define() finds a record by the content that it first had, so the sums may change later. */
struct trace_device_time *device_time_of(int32_t device)
{
    struct trace_device_time fresh = {.device = device};
    trace_ref ref = define(TRACE_DEVICE_TIME, &fresh, sizeof fresh);
    return ref ? record_body(ref) : NULL;
}

struct trace_timed_place *gap_place_of(trace_ref cell, trace_ref context, uint64_t gap_ns)
{
    struct trace_timed_place fresh = {cell, context, .gap_class = trace_gap_class(gap_ns)};
    trace_ref ref =
        (record_fullness() < 0.5 ? define : defined)(TRACE_TIMED_PLACE, &fresh, sizeof fresh);
    return ref ? record_body(ref) : NULL;
}

struct trace_timed_place *timed_place_of(trace_ref cell, trace_ref context)
{
    return gap_place_of(cell, context, 0);
}
