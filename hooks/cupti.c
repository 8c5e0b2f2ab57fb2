/* Gives CUPTI up, and stops sampling, when a profiler inside the program wants to time kernels. */
#include "record/timing/cupti.h"
#include "hook.h"
#include "record/timing/cupti_abi.h"
#include "record/timing/sampling.h"

#include <string.h>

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

#define start_profiling_PARAMS ANY_PARAMS
#define start_profiling_ARGS ANY_ARGS
BEFORE_CALL(start_profiling, switch_activity(ABI_KIND_KERNEL, true))

#define finalize_PARAMS ANY_PARAMS
#define finalize_ARGS ANY_ARGS
BEFORE_CALL(finalize, switch_activity(ABI_KIND_KERNEL, false))

/* The first subscription decides whether CUPTI allows several, and ours did not. We have left by
 * now, so a client that only offers to share gets CUPTI for itself. */
#define subscribe_v2_PARAMS \
    void **handle, void *callback, void *user, struct abi_subscription *params
#define subscribe_v2_ARGS handle, callback, user, params
HANDLER(subscribe_v2)
{
    cupti_yield();
    int result = FORWARD(subscribe_v2);
    union {
        struct abi_subscription known;
        char whole[256];
    } alone;
    if (result != ABI_ERROR_MULTIPLE_SUBSCRIBERS || !cupti_has_subscribed() || !params ||
        params->size <= offsetof(struct abi_subscription, allows_others) ||
        params->size > sizeof alone || !params->allows_others)
        return result;
    params = memcpy(&alone, params, params->size);
    params->allows_others = 0;
    return FORWARD(subscribe_v2);
}

#define register_v2_PARAMS void *handle, abi_buffer_wanted_v2 *wanted, abi_buffer_full_v2 *full
#define register_v2_ARGS handle, wanted, full
HANDLER(register_v2)
{
    cupti_yield();
    int result = FORWARD(register_v2);
    return result == ABI_ERROR_NOT_COMPATIBLE && cupti_relay_buffers(wanted, full) ? 0 : result;
}

#define CUPTI_HOOK(symbol, handler, since) TOOLKIT_HOOK(symbol, handler, "libcupti")
CUPTI_HOOKS(CUPTI_HOOK)
