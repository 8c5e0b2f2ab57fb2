/* Gives CUPTI up, and stops sampling, when a profiler inside the program wants to time kernels. */
#include "record/timing/cupti.h"
#include "hook.h"
#include "record/timing/cupti_abi.h"
#include "record/timing/sampling.h"

#define claim_cupti_PARAMS ANY_PARAMS
#define claim_cupti_ARGS ANY_ARGS
BEFORE_CALL(claim_cupti, cupti_yield())

static void switch_activity(uint32_t kind, bool is_on)
{
    cupti_yield();
    if (kind == ABI_KIND_KERNEL || kind == ABI_KIND_CONCURRENT_KERNEL)
        sampling_yield(is_on);
}

#define enable_activity_PARAMS uint32_t kind
#define enable_activity_ARGS kind
BEFORE_CALL(enable_activity, switch_activity(kind, true))

#define enable_activity_of_PARAMS void *owner, uint32_t kind, void *config
#define enable_activity_of_ARGS owner, kind, config
BEFORE_CALL(enable_activity_of, switch_activity(kind, true))

#define disable_activity_PARAMS uint32_t kind
#define disable_activity_ARGS kind
BEFORE_CALL(disable_activity, switch_activity(kind, false))

#define disable_activity_of_PARAMS enable_activity_of_PARAMS
#define disable_activity_of_ARGS enable_activity_of_ARGS
BEFORE_CALL(disable_activity_of, switch_activity(kind, false))

#define start_profiling_PARAMS ANY_PARAMS
#define start_profiling_ARGS ANY_ARGS
BEFORE_CALL(start_profiling, switch_activity(ABI_KIND_KERNEL, true))

#define finalize_PARAMS ANY_PARAMS
#define finalize_ARGS ANY_ARGS
BEFORE_CALL(finalize, switch_activity(ABI_KIND_KERNEL, false))

#define CUPTI_HOOK(symbol, handler, since) TOOLKIT_HOOK(symbol, handler, "libcupti")
CUPTI_HOOKS(CUPTI_HOOK)
