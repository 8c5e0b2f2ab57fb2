/* Tells the user and the trace how the wrappers that were asked for have fared. */
#pragma once

#include "trace/format.h"

#include <stdbool.h>

/* Once for each distinct note. Needs neither the lock nor a trace. */
void note_wrappers(const char *library, const char *detail, enum trace_wrapper_state state);
/* Notes what KPROF_CALLS names and LD_PRELOAD lacks. `preload` is our own path. */
void note_missing_wrappers(const char *preload, bool (*is_loaded)(const char *name));
/* When a trace opens. Needs the lock. */
void wrapper_notes_define(void);
