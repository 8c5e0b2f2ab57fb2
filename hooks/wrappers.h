/* The libraries of wrappers in this process, and which calls and look-ups they get. */
#pragma once

#include "linker/lookup.h"
#include "wrapper.h"

/* From the constructor. */
void wrappers_begin(void);
bool wrappers_have_begun(void);

/* For the gate: where a linked call goes. `stub` is the function's row plus 8 times the export's
 * number. */
void *wrappers_route(uintptr_t stub, const void *caller);

/* Whether some library of wrappers exports the name, asked for or not. */
bool wrappers_export(const char *name);
/* The wrapper for what a look-up of `name` has found, or NULL to leave the answer as it is. */
void *wrappers_for_symbol(const char *name, void *real);
/* The same for cuGetProcAddress, whose names have no _v2 or _ptsz. */
void *wrappers_for_driver(const char *plain_name, void *real);

/* Notes loaded libraries that the wrappers do not fit. */
void wrappers_check_versions(void);
void wrappers_drop_unloaded(void);
