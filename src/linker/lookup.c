#include "linker/lookup.h"

#include "base/compiler.h"
#include "linker/loader.h"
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
    return object_named(library, &object)
               ? symbols_find("dlsym", FIRST_GLIBC, object.position, object.position).first
               : NULL;
}

EARLY static dlsym_function *glibc_dlsym(void)
{
    static dlsym_function *found;
    static THREAD_LOCAL volatile bool is_asking;
    /* Another preload's dlvsym is looking for the real one, by our dlsym. */
    if (is_asking)
        return dlsym_in("libc.so.6") ?: dlsym_in("libdl.so.2");
    if (!__atomic_load_n(&found, __ATOMIC_RELAXED)) {
        is_asking = true;
        __atomic_store_n(&found, dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC), __ATOMIC_RELAXED);
        is_asking = false;
    }
    return __atomic_load_n(&found, __ATOMIC_RELAXED);
}

EARLY dlsym_function *linker_next_dlsym(void)
{
    static dlsym_function *found;
    if (!__atomic_load_n(&found, __ATOMIC_RELAXED))
        __atomic_store_n(&found, glibc_dlsym()(RTLD_NEXT, "dlsym"), __ATOMIC_RELAXED);
    return __atomic_load_n(&found, __ATOMIC_RELAXED);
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

static void *find_past_wrappers(const char *name)
{
    struct object self;
    struct object object;
    object_at(find_past_wrappers, &self);
    void *first = look_up(dlopen(NULL, RTLD_LAZY), name, NULL);
    if (first && object_at(first, &object) && object.position < self.position)
        return symbols_find(name, NULL, self.position + 1, SIZE_MAX).first;
    return first;
}

void *linker_find(void *handle, const char *name, const char *version)
{
    void *found = look_up(handle, name, version);
    return handle == RTLD_NEXT && !version && symbols_is_wrapper(found) ? find_past_wrappers(name)
                                                                        : found;
}

int linker_close(void *handle)
{
    static int (*next)(void *);
    if (!LOAD(next))
        __atomic_store_n(&next, linker_find(RTLD_NEXT, "dlclose", NULL), __ATOMIC_RELAXED);
    loader_close_begins();
    int result = LOAD(next)(handle);
    loader_close_ends();
    return result;
}

void *linker_open_loaded(const char *path)
{
    void *handle = dlopen(*path ? path : NULL, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle)
        dlerror();
    return handle;
}

void *linker_find_from(const struct object *object, const char *name, const char *version)
{
    void *handle = linker_open_loaded(object->path);
    if (!handle)
        return NULL;
    void *found = linker_find(handle, name, version);
    linker_close(handle);
    return found;
}

void linker_fail_from(const struct object *object, const char *name)
{
    /* The handle stays open, since dlclose would clear the error. */
    void *handle = linker_open_loaded(object->path);
    if (!handle || glibc_dlsym()(handle, name))
        dlvsym(RTLD_NEXT, name, "next");
}

void *linker_find_global(const char *name)
{
    return linker_find_from(&(struct object){.path = ""}, name, NULL);
}

bool linker_is_ours(const void *address)
{
    struct object self;
    return object_at(linker_is_ours, &self) && object_holds(&self, address);
}
