// Symbol to whole demangled name.
#pragma once

// Returns a malloc'd string, or NULL when out of memory. A name that is not mangled, or does not
// demangle, comes back unchanged. Safe on a small stack, whatever the symbol.
char *names_demangle(const char *symbol);
