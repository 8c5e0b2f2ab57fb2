/* Tells the trace and the user about calls that we cannot see: functions with no hook, and
 * libraries that are not wrapped. Notes may come before the trace opens, and survive a fork. */
#pragma once

#include "trace/format.h"

#include <stdbool.h>

/* Notes a function that the program was given without a hook. */
void note_unhooked(const char *name, uint32_t version);
/* Notes whether a library is wrapped. A problem is also printed, once. */
void note_wrappers(const char *library, const char *detail, enum trace_wrapper_state state);
/* Notes the wrappers that KPROF_CALLS names and LD_PRELOAD lacks. `preload` is our own path. */
void note_missing_wrappers(const char *preload, bool (*is_loaded)(const char *name));
void notes_start(void);
