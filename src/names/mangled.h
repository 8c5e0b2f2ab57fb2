// What can be read from a mangled name without demangling it.
#pragma once

#include "base/span.h"

// The "_Z..." part of a symbol, past nvcc's "__nv_static_" prefix. NULL for a plain name.
const char *mangled_start(const char *symbol);

// Where the leading names begin: those of the namespaces, then the function's own.
const char *mangled_names(const char *mangled);

// Reads one length-prefixed name and moves past it. False, with no move, if none is there.
bool mangled_next_name(const char **cursor, struct span *name);

// The function's own name, the last of the leading ones; empty if there is none.
struct span mangled_function(const char *mangled, const char **rest);
