/* Calls the dynamic linker for our own look-ups, and leaves no error behind for dlerror. These may
 * wait for another thread's dlopen, so prefer linker/symbols.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Marks code that may run before a sanitizer is ready, because a sanitizer starts with dlsym. */
#define EARLY __attribute__((no_sanitize("address", "thread", "undefined")))

/* A sanitizer would intercept strcmp. */
EARLY static inline bool same_text(const char *a, const char *b)
{
    while (*a && *a == *b) {
        a++;
        b++;
    }
    return *a == *b;
}

/* Each of our generated libraries of wrappers defines this symbol. */
#define WRAPPER_LIBRARY_SYMBOL "kprof_wrapped_library"
bool linker_has_wrappers(void);

/* Tells whether the address is in libkprof.so. */
bool linker_is_ours(const void *address);
/* Tells whether it is there or in one of our libraries of wrappers. */
bool linker_is_export(const void *address);
size_t linker_own_position(void);
/* Call this only from the constructor. It may return NULL. */
const char *linker_own_path(void);

typedef void *dlsym_function(void *handle, const char *name);
/* Returns the dlsym that comes after ours: glibc's, or another preload's. */
dlsym_function *linker_next_dlsym(void);
/* Calls the dlclose that comes after ours. */
int linker_close(void *handle);
/* Before glibc 2.36, RTLD_NEXT also finds our exports, although they are no default version. */
bool linker_next_sees_exports(void);

/* `version` may be NULL. RTLD_NEXT searches the global scope after libkprof.so. */
void *linker_find(void *handle, const char *name, const char *version);
/* Searches a loaded object and its dependencies. The path "" searches the global scope. */
void *linker_find_from(const char *path, const char *name, const char *version);
/* Leaves the dlerror of a failed look-up by that object. The object then stays loaded. */
void linker_fail_from(const char *path, const char *name);
/* Opens an object only if it is already loaded. */
void *linker_open_loaded(const char *path);
