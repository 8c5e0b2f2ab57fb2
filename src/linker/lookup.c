/* Calls the dynamic linker for our own look-ups. */
#include "linker/lookup.h"

#include "base/compiler.h"
#include "linker/symbols.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <string.h>

#if defined(__x86_64__)
#define FIRST_GLIBC "GLIBC_2.2.5"
#elif defined(__aarch64__)
#define FIRST_GLIBC "GLIBC_2.17"
#else
#error "kprof runs on x86-64 and AArch64"
#endif

static dlsym_function *dlsym_in(const char *library)
{
    struct object object;
    return object_named(library, &object) ? symbols_find_in(&object, "dlsym", FIRST_GLIBC) : NULL;
}

EARLY static dlsym_function *glibc_dlsym(void)
{
    static dlsym_function *found;
    static THREAD_LOCAL volatile bool is_asking;
    /* Another preload's dlvsym is using our dlsym to find the real dlvsym. */
    if (is_asking)
        return dlsym_in("libc.so.6") ?: dlsym_in("libdl.so.2");
    if (!LOAD(found)) {
        is_asking = true;
        STORE(found, dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC));
        is_asking = false;
    }
    return LOAD(found);
}

EARLY dlsym_function *linker_next_dlsym(void)
{
    static dlsym_function *found;
    if (!LOAD(found))
        STORE(found, glibc_dlsym()(RTLD_NEXT, "dlsym"));
    return LOAD(found);
}

static void *look_up(void *handle, const char *name, const char *version)
{
    void *found = version ? dlvsym(handle, name, version) : glibc_dlsym()(handle, name);
    /* guard: clear-own-dlerror */
    if (!found)
        dlerror();
    return found;
}

bool linker_next_sees_exports(void)
{
    return strverscmp(gnu_get_libc_version(), "2.36") < 0;
}

bool linker_is_ours(const void *address)
{
    extern HIDDEN const char own_start[] __asm__("__ehdr_start"), own_end[] __asm__("_end");
    return (uintptr_t)address - (uintptr_t)own_start < (uintptr_t)own_end - (uintptr_t)own_start;
}

EARLY bool linker_has_wrappers(void)
{
    extern const char library[] __asm__(WRAPPER_LIBRARY_SYMBOL)
        __attribute__((weak, visibility("default")));
    return library;
}

static bool is_wrapper(const void *address)
{
    return linker_has_wrappers() && symbols_find_beside(address, WRAPPER_LIBRARY_SYMBOL);
}

bool linker_is_export(const void *address)
{
    return linker_is_ours(address) || is_wrapper(address);
}

size_t linker_own_position(void)
{
    struct object self = {0};
    object_at(linker_own_position, &self);
    return self.position;
}

const char *linker_own_path(void)
{
    Dl_info self;
    return dladdr(linker_own_path, &self) ? self.dli_fname : NULL;
}

void *linker_find(void *handle, const char *name, const char *version)
{
    void *found = look_up(handle, name, version);
    if (handle != RTLD_NEXT || version || !is_wrapper(found))
        return found;
    /* An older glibc has stopped at one of our wrappers. A search of the global scope does not. */
    struct object object;
    size_t own = linker_own_position();
    found = look_up(dlopen(NULL, RTLD_LAZY), name, NULL);
    return object_at(found, &object) && object.position < own
               ? symbols_find(name, NULL, own + 1).first
               : found;
}

int linker_close(void *handle)
{
    static int (*next)(void *);
    if (!LOAD(next))
        STORE(next, linker_find(RTLD_NEXT, "dlclose", NULL));
    return LOAD(next)(handle);
}

void *linker_open_loaded(const char *path)
{
    void *handle = dlopen(*path ? path : NULL, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle)
        dlerror();
    return handle;
}

void *linker_find_from(const char *path, const char *name, const char *version)
{
    void *handle = linker_open_loaded(path);
    if (!handle)
        return NULL;
    void *found = linker_find(handle, name, version);
    linker_close(handle);
    return found;
}

void linker_fail_from(const char *path, const char *name)
{
    /* The handle stays open, since dlclose would clear the error. */
    void *handle = linker_open_loaded(path);
    if (!handle || glibc_dlsym()(handle, name))
        dlvsym(RTLD_NEXT, name, "next");
}
