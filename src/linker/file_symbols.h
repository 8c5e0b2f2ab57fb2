/* Finds a variable that a loaded object does not export, in the symbol table of its file. */
#pragma once

#include "linker/objects.h"

/* Returns the address of a variable that holds a pointer, or NULL, as for a stripped file. The file
 * may have been replaced since it was loaded, so it must also have a symbol at the address `known`,
 * with a name that starts with `known_prefix`. */
void *file_symbols_find_pointer(const struct object *object, const char *name, const void *known,
                                const char *known_prefix);
