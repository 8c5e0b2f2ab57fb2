// Symbol to whole demangled name.
#pragma once

// Returns a malloc'd string, or NULL when out of memory. A name that is not mangled, or does not
// demangle, comes back unchanged; past 16 KiB and 256 times the symbol, or past 1 MiB, it is cut
// and ends in "...". Safe on a small stack.
char *names_demangle(const char *symbol);
