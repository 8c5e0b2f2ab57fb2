/* Reads the leading names of a mangled symbol without demangling it. */
#pragma once

#include "base/span.h"

/* Returns the "_Z..." part, after any "__nv_static_" prefix of nvcc. NULL if it is not mangled. */
const char *mangled_start(const char *symbol);

/* Returns where the leading names begin: first the namespaces, then the function. */
const char *mangled_names(const char *mangled);

/* Reads one length-prefixed name and moves *cursor past it. Returns false if there is none. */
bool mangled_next_name(const char **cursor, struct span *name);

/* Returns the function's name, or an empty span. Sets *rest to the text after it. */
struct span mangled_function(const char *mangled, const char **rest);
