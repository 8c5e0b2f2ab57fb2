// libiberty's demangler, held to bounds on stack, output and time.
#pragma once

#include "base/span.h"

enum expand_part {
    EXPAND_NAME,      // with template arguments, but no return type and no parameters
    EXPAND_SIGNATURE, // everything
};

// Adds the demangled text to the empty `out`; past its limit it ends in "...". Returns false,
// leaving `out` with no length, if the name does not demangle. Out of memory sets out->failed.
bool expand_mangled(const char *mangled, enum expand_part part, struct text *out);
