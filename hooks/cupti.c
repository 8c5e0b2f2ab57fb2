/* Gives CUPTI up when the program, or a profiler inside it, wants to use it. */
#include "record/timing/cupti.h"
#include "hook.h"
#include "record/timing/cupti_abi.h"

#include <string.h>

#define claim_cupti_PARAMS ANY_PARAMS
#define claim_cupti_ARGS ANY_ARGS
BEFORE_CALL(claim_cupti, cupti_yield())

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
