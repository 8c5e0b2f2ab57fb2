/* Gives CUPTI up when the program, or a profiler inside it, wants to use it. */
#include "record/timing/cupti.h"
#include "hook.h"

#define claim_cupti_PARAMS ANY_PARAMS
#define claim_cupti_ARGS ANY_ARGS
BEFORE_CALL(claim_cupti, cupti_yield())

#define CUPTI_HOOK(symbol, handler, since) TOOLKIT_HOOK(symbol, handler, "libcupti")
CUPTI_HOOKS(CUPTI_HOOK)
