/* Keeps the rate of the CPU's ticks in the trace, so that readers can turn ticks into time. */
#pragma once

#include "record/core/clock.h"

extern HIDDEN uint64_t ticks_next_measurement;

void ticks_start(void);
void ticks_after_fork(void);
/* This is safe in a signal handler. */
void ticks_measure_rate(void);

/* Measures again each time the process's age has doubled, so the rate is good after a kill too. */
ALWAYS_INLINE void ticks_keep_rate(uint64_t now)
{
    if (unlikely(now > LOAD(ticks_next_measurement)))
        ticks_measure_rate();
}
