/* Records the first error that a kernel has caused, and the call that returned it. */
#include "record/cuda/faults.h"

#include "record/core/caller_state.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "record/core/thread.h"
#include "record/cuda/thread_calls.h"
#include "trace/faults.h"

void record_if_fault(int result, const char *call)
{
    if (!fault_name(result) || this_thread.is_own_call || !process_record() ||
        !STORE_IF(record_header()->tallies[TRACE_TALLY_FAULT], 0, result))
        return;
    KEEP_CALLER_STATE();
    struct trace_fault fault = {.code = result, .ticks = ticks_now(), .site = site_now()};
    LOCKED();
    fault.call = define_text(call);
    fault.thread = thread_describe();
    append(TRACE_FAULT, &fault, sizeof fault);
}
