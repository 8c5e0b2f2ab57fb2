/* Reads the symbol tables of loaded objects itself. dlsym would wait for any dlopen under way,
 * whose constructors may be waiting for our caller, and it would clear the host's dlerror. */
#pragma once

#include "linker/objects.h"

struct definitions {
    void *first; /* in the order of loading */
    size_t count;
};

/* What a reference to `name` could bind to in the objects at positions `from` to `to`.
 * `version` may be NULL. */
struct definitions symbols_find(const char *name, const char *version, size_t from, size_t to);
/* In the object that holds `function`. */
void *symbols_find_beside(const void *function, const char *name);

/* Each of our generated libraries of wrappers defines this symbol. */
#define WRAPPER_LIBRARY_SYMBOL "kprof_wrapped_library"
bool symbols_is_wrapper(const void *address);

/* Its file name if it has none. */
const char *symbols_soname(const struct object *object);

/* Some loaders keep driver functions in global variables of the functions' own names. Our exports
 * win over those, and a store would hit our code; this gives the object its variables back. */
void symbols_return_variables(const struct object *object);
/* Sends the calls of `name` by the object that holds `inside` to `function`. */
void symbols_redirect(const void *inside, const char *name, const void *function);
