/* Records the first error that a kernel has caused, and the call that returned it. */
#include "record/cuda/faults.h"

#include "base/span.h"
#include "record/core/caller_state.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "record/core/thread.h"
#include "record/cuda/allocations.h"
#include "record/cuda/driver.h"
#include "record/cuda/thread_calls.h"
#include "trace/faults.h"

/* Allocations and the primary context have handlers that know more. */
static bool lacks_memory(int result, const char *call)
{
    return result == CUDA_ERROR_OUT_OF_MEMORY && call[0] == 'c' && call[2] <= 'Z' &&
           !string_starts_with(call, "cuMem") && !string_starts_with(call, "cuDevice");
}

void record_if_fault(int result, const char *call)
{
    if (lacks_memory(result, call) && !this_thread.is_own_call) {
        KEEP_CALLER_STATE();
        record_failed_allocation(&(struct allocation_call){
            call, NULL, site_now(), TRACE_ALLOCATION_PLAIN, driver_context_device(NULL), 0});
    }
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
