/* Gives CUPTI up when the program, or a profiler inside it, wants to use it. */
#include "record/timing/cupti.h"
#include "hook.h"

/* All of these take their arguments in registers, which pass through as they are. */
#define take_over_PARAMS void *first, void *second, void *third, void *fourth
#define take_over_ARGS first, second, third, fourth
HANDLER(take_over)
{
    cupti_yield();
    return FORWARD(take_over);
}

#define CUPTI_HOOK(symbol, handler, since) TOOLKIT_HOOK(symbol, handler, LIBRARY_CUPTI, "libcupti")
CUPTI_HOOKS(CUPTI_HOOK)
