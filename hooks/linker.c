#include "linker.h"

#include "record/cpython.h"
#include "record/driver.h"
#include "record/loader.h"
#include "record/process.h"
#include "record/state.h"
#include "record/unwinder.h"
#include "symbols.h"
#include "wrappers.h"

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
    return handle == RTLD_NEXT && !version && wrappers_hold(found) ? find_past_wrappers(name)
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

static void *open_loaded(const char *path)
{
    void *handle = dlopen(*path ? path : NULL, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle)
        dlerror();
    return handle;
}

void *linker_find_from(const struct object *object, const char *name, const char *version)
{
    void *handle = open_loaded(object->path);
    if (!handle)
        return NULL;
    void *found = linker_find(handle, name, version);
    linker_close(handle);
    return found;
}

void linker_fail_from(const struct object *object, const char *name)
{
    /* The handle stays open, since dlclose would clear the error. */
    void *handle = open_loaded(object->path);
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

static void *find_unversioned(void *handle, const char *name)
{
    return linker_find(handle, name, NULL);
}

static void *find_in_object(void *object, const char *name)
{
    size_t position = ((const struct object *)object)->position;
    return symbols_find(name, NULL, position, position).first;
}

static void meet_driver(const void *function)
{
    /* The function may be another preload's wrapper, or lie in a library behind the driver. */
    struct object object;
    if (object_named("libcuda.so", &object) || object_at(function, &object))
        driver_bind(&object, find_in_object);
}

static void *interpreter;

static void *find_python(const char *name)
{
    void *found = symbols_find(name, NULL, 0, SIZE_MAX).first;
    if (found)
        __atomic_store_n(&interpreter, found, __ATOMIC_RELAXED);
    return found;
}

void linker_keep_interpreter(void)
{
    struct object object;
    void *function = __atomic_exchange_n(&interpreter, NULL, __ATOMIC_RELAXED);
    if (function && object_at(function, &object))
        open_loaded(object.path);
}

void linker_meet(const void *driver_function)
{
    if (driver_function)
        meet_driver(driver_function);
    if (process_setting(SETTING_DISABLE))
        return;
    wrappers_check_versions();
    cpython_bind(find_python);
    if (process_setting(SETTING_STACKS) & TRACE_STACKS_NATIVE)
        unwinder_bind(&(struct unwinder_linker){find_unversioned, symbols_redirect});
}
