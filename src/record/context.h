/* The circumstances of a launch, load or compile, as a node of the context tree. */
#pragma once

#include "record/state.h"

static inline bool context_is_paused(void)
{
    return LOAD(shared_state.detour) & DETOUR_PAUSED;
}

/* The calling thread's context. Needs the lock. */
trace_ref context_now(void);

/* NULL or "" ends the current phase and starts none. */
void record_phase(const char *name);
void record_pause(bool paused);
