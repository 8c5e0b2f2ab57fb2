/* Changes what the references of a loaded object are bound to. The object must stay loaded. */
#pragma once

#include "linker/elf_object.h"

/* Some CUDA loaders keep driver functions in global variables named after the functions. Such a
 * variable binds to our export, and a store would hit our code. This binds it to itself again. */
void relocations_restore_variables(const struct object *object, bool (*is_export)(const void *));
/* Whether the object links to a function that `is_wanted` accepts, and does not define it. */
bool relocations_import(const struct object *object, bool (*is_wanted)(const char *name));
/* Sends the calls of `name` by the object that holds `inside` to `function`. */
void relocations_redirect(const void *inside, const char *name, const void *function);
