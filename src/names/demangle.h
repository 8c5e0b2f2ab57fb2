/* Demangles C++ symbols, with limits on stack, output and time. Safe on a small stack. */
#pragma once

#include "base/span.h"

/* Returns the whole name as a malloc'd string, or NULL when out of memory. A symbol that does not
 * demangle comes back unchanged. A name longer than 16 KiB plus 256 times the symbol, or than
 * 1 MiB, is cut and ends in "...". */
char *names_demangle(const char *symbol);

enum demangle_part {
    DEMANGLE_NAME,      /* with template arguments, but no return type and no parameters */
    DEMANGLE_SIGNATURE, /* everything */
};

/* Adds the demangled text to `out`, which must be empty, and cuts it as names_demangle does.
 * Returns false, with out->length 0, if it does not demangle. Out of memory sets out->failed. */
bool demangle_into(const char *mangled, enum demangle_part part, struct text *out);
