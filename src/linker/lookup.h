/* Look-ups of our own, by glibc's dlsym. They leave no error behind for dlerror. */
#pragma once

#include "linker/objects.h"

/* Code that may run before a sanitizer has started, since a sanitizer starts by calling dlsym. */
#define EARLY __attribute__((no_sanitize("address", "thread", "undefined")))

/* An exported function that the compiler adds nothing to. */
#define ASSEMBLY_FUNCTION(name, body)                  \
    __asm__(".pushsection .text\n"                     \
            ".p2align 4\n"                             \
            ".globl " #name "\n"                       \
            ".type " #name ", %function\n" #name ":\n" \
            ".cfi_startproc\n" body ".cfi_endproc\n"   \
            ".size " #name ", . - " #name "\n"         \
            ".popsection\n")

/* Not strcmp, which a sanitizer intercepts. */
EARLY static inline bool same_text(const char *a, const char *b)
{
    while (*a && *a == *b) {
        a++;
        b++;
    }
    return *a == *b;
}

typedef void *dlsym_function(void *handle, const char *name);

/* Whoever's dlsym comes after ours: glibc's, or another preload's. */
dlsym_function *linker_next_dlsym(void);

/* `version` may be NULL. RTLD_NEXT searches the global scope after this library. */
void *linker_find(void *handle, const char *name, const char *version);
/* Searches an object and what it depends on; for the program, the global scope. */
void *linker_find_from(const struct object *object, const char *name, const char *version);
void *linker_find_global(const char *name);
/* Leaves the error of a failed look-up by that object, which must be one that is never unloaded. */
void linker_fail_from(const struct object *object, const char *name);
/* Before glibc 2.36, RTLD_NEXT also finds a first version that is no default, as our exports are.
 */
bool linker_next_sees_exports(void);
/* Opens an object that is already loaded, so that it stays. "" is the program. */
void *linker_open_loaded(const char *path);
/* The dlclose that comes after ours. */
int linker_close(void *handle);

bool linker_is_ours(const void *address);
