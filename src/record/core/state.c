/* Defines the state that every launch reads. */
#include "record/core/state.h"

#include "record/core/caller_state.h"

#include <time.h>

HOT_DATA struct shared_state shared_state = {
    .epoch = 1, .slow_path = SLOW_RANGES, .timer_ticks = UINT64_MAX};
THREAD_LOCAL struct thread_state this_thread;

void slow_path_wait_for_gate(void)
{
    for (int i = 0; i < 2000 && slow_path_reasons() & SLOW_LOADING_GATE && !this_thread.is_own_call;
         i++) {
        KEEP_CALLER_STATE();
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
}
