/* Records the first error that a kernel has caused, and the call that returned it. */
#pragma once

#include "base/compiler.h"

void record_if_fault(int result, const char *call);

/* Takes the result of any hooked call, and returns it. No library but the driver and the runtime
 * has a code that is as high as a fault's. */
ALWAYS_INLINE int checked_for_fault(int result, const char *call)
{
    if (unlikely(result))
        record_if_fault(result, call);
    return result;
}
