/* Decides which library calls and look-ups go to a generated wrapper, for --calls. */
#pragma once

#include "linker/lookup.h"
#include "wrapper.h"

/* The constructor calls this. */
void wrappers_begin(void);
bool wrappers_have_begun(void);

/* Returns where a linked call goes. `stub` is the function's row plus 8 times the export's number.
 * */
void *wrappers_route(uintptr_t stub, const void *caller);

/* Tells whether a library of wrappers exports the name, even one that --calls did not ask for. */
bool wrappers_export(const char *name);
/* Returns the wrapper for what a look-up has found, or NULL to leave the answer as it is. */
void *wrappers_for_symbol(const char *name, void *real);
/* Does the same for cuGetProcAddress, whose names have no _v2 or _ptsz. */
void *wrappers_for_driver(const char *plain_name, void *real);

/* For the hooks of WRAPPED_HOOKS: returns what to call for `real`, so that --calls counts it. */
void *wrappers_around(const char *name, void *real);

/* Defines the handler of such a hook. `after` runs on success, in the innermost hook only. */
#define WRAPPED_HANDLER(handler, before, after)                               \
    HANDLER(handler)                                                          \
    {                                                                         \
        call.real = wrappers_around(call.name, call.real);                    \
        (before);                                                             \
        uint32_t calls_before = calls_recorded(FAMILY_OPERATION);             \
        int result = FORWARD(handler);                                        \
        if (call_is_innermost(FAMILY_OPERATION, calls_before) && result == 0) \
            (after);                                                          \
        return result;                                                        \
    }

/* Notes loaded libraries that the wrappers do not fit. */
void wrappers_check_versions(void);
/* Notes a function of a wrapped library that `caller` looks up, and that has no wrapper. */
void wrappers_check_name(const char *name, const void *caller);
void wrappers_drop_unloaded(void);
