/* Calls the features' on_timer in the first CUDA call of each second, so that no thread is needed.
 */
#pragma once

#include "record/core/clock.h"
#include "record/core/state.h"

void timer_start(void);
void timer_after_fork(void);
void timer_fire(void);

ALWAYS_INLINE bool timer_is_due(uint64_t ticks)
{
    return unlikely(ticks >= LOAD(shared_state.timer_ticks));
}

/* Call this without the lock, and before the call is counted. */
ALWAYS_INLINE void timer_check(uint64_t ticks)
{
    if (timer_is_due(ticks))
        timer_fire();
}
