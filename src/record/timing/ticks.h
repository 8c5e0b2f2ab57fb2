/* The processor's own counter, which costs a fraction of clock_gettime. The trace holds its rate.
 */
#pragma once

#include "record/core/state.h"

ALWAYS_INLINE uint64_t ticks_now(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
}

extern HIDDEN uint64_t ticks_next_measurement;

/* At the start of the process, then when its trace opens, under the lock. */
void ticks_start(void);
void ticks_define(void);
/* Safe in a signal handler. */
void ticks_measure_rate(void);

/* Whenever the process has become twice as old, so that the rate is good after a kill too. */
ALWAYS_INLINE void ticks_keep_rate(uint64_t now)
{
    if (unlikely(now > LOAD(ticks_next_measurement)))
        ticks_measure_rate();
}
