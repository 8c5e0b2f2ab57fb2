/* Gives CUPTI up when the program, or a profiler inside it, wants to use it. */
#include "record/timing/cupti.h"
#include "hook.h"

/* These functions take all their arguments in registers, which pass through unchanged. */
#define claim_cupti_PARAMS void *first, void *second, void *third, void *fourth
#define claim_cupti_ARGS first, second, third, fourth
BEFORE_CALL(claim_cupti, cupti_yield())

#define CUPTI_HOOK(symbol, handler, since) TOOLKIT_HOOK(symbol, handler, LIBRARY_CUPTI, "libcupti")
CUPTI_HOOKS(CUPTI_HOOK)
