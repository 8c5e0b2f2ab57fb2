/* Declares what the hooks of glibc's functions share. */
#pragma once

#include "base/compiler.h"
#include "linker/lookup.h"

#include <dlfcn.h>

#define EXPORTED __attribute__((visibility("default")))

/* Defines next_NAME(), which gives the function after ours. It is looked up at the start, since a
 * child of fork or vfork must not wait for the dynamic linker. */
#define DEFINE_NEXT(name)                                      \
    static __typeof__(name) *next_##name(void)                 \
    {                                                          \
        static void *found;                                    \
        if (!LOAD(found))                                      \
            STORE(found, linker_find(RTLD_NEXT, #name, NULL)); \
        return LOAD(found);                                    \
    }                                                          \
    __attribute__((constructor)) static void find_##name(void) \
    {                                                          \
        next_##name();                                         \
    }
