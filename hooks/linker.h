/* Look-ups of our own, by glibc's dlsym. They leave no error behind for dlerror. */
#pragma once

#include "record/objects.h"

/* Code that may run before a sanitizer has started, since a sanitizer starts by calling dlsym. */
#define EARLY __attribute__((no_sanitize("address", "thread", "undefined")))

typedef void *dlsym_function(void *handle, const char *name);

/* Whoever's dlsym comes after ours: glibc's, or another preload's. */
dlsym_function *linker_next_dlsym(void);

/* `version` may be NULL. RTLD_NEXT searches the global scope after this library. */
void *linker_find(void *handle, const char *name, const char *version);
/* Searches an object and what it depends on; for the program, the global scope. */
void *linker_find_from(const struct object *object, const char *name, const char *version);
/* The same from the object that holds `function`. */
void *linker_find_beside(const void *function, const char *name);

/* Keeps the object that holds `function` loaded, as a binding by the dynamic linker would. */
void linker_keep(const void *function);
/* Points the recorder's queries at the driver, which `function` belongs to or forwards to. */
void linker_meet_driver(const void *function);
