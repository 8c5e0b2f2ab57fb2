/* Defines the state that every launch reads. */
#include "record/core/state.h"

HOT_DATA struct shared_state shared_state = {.epoch = 1, .slow_path = SLOW_RANGES};
THREAD_LOCAL struct thread_state this_thread;
