/* Estimates how much stack and time libiberty needs to demangle a symbol, before it is called. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct demangle_needs {
    size_t stack;          /* an upper bound, in bytes */
    bool too_expensive;    /* it needs too much stack, or backtracks for exponential time */
    bool may_search_packs; /* it may search an exponential tree for a pack, and print nothing */
};

struct demangle_needs demangle_needs_of(const char *mangled);

/* Returns a malloc'd copy of the symbol in which pack expansions are ordinary types. Demangling the
 * copy prints every tree that the original only searches, so a limit on the copy's output also
 * limits that search. */
char *demangle_without_packs(const char *mangled);
