#include "linker.h"

#include "record/cpython.h"
#include "record/driver.h"
#include "record/process.h"
#include "record/unwinder.h"

#include <dlfcn.h>

#if defined(__x86_64__)
#define FIRST_GLIBC "GLIBC_2.2.5"
#elif defined(__aarch64__)
#define FIRST_GLIBC "GLIBC_2.17"
#else
#error "kprof runs on x86-64 and AArch64"
#endif

EARLY static dlsym_function *glibc_dlsym(void)
{
    static dlsym_function *found;
    if (!__atomic_load_n(&found, __ATOMIC_RELAXED))
        __atomic_store_n(&found, dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC), __ATOMIC_RELAXED);
    return __atomic_load_n(&found, __ATOMIC_RELAXED);
}

EARLY dlsym_function *linker_next_dlsym(void)
{
    static dlsym_function *found;
    if (!__atomic_load_n(&found, __ATOMIC_RELAXED))
        __atomic_store_n(&found, glibc_dlsym()(RTLD_NEXT, "dlsym"), __ATOMIC_RELAXED);
    return __atomic_load_n(&found, __ATOMIC_RELAXED);
}

void *linker_find(void *handle, const char *name, const char *version)
{
    void *found = version ? dlvsym(handle, name, version) : glibc_dlsym()(handle, name);
    if (!found)
        dlerror();
    return found;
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
    dlclose(handle);
    return found;
}

void *linker_find_global(const char *name)
{
    return linker_find_from(&(struct object){.path = ""}, name, NULL);
}

void *linker_find_beside(const void *function, const char *name)
{
    struct object object;
    return object_at(function, &object) ? linker_find_from(&object, name, NULL) : NULL;
}

bool linker_is_ours(const void *address)
{
    struct object self;
    return object_at(linker_is_ours, &self) && object_holds(&self, address);
}

void linker_keep(const void *function)
{
    struct object object;
    if (object_at(function, &object))
        open_loaded(object.path);
}

static void *find_unversioned(void *handle, const char *name)
{
    return linker_find(handle, name, NULL);
}

void linker_meet_driver(const void *function)
{
    struct object object;
    void *handle = open_loaded("libcuda.so.1");
    if (!handle && object_at(function, &object))
        handle = open_loaded(object.path);
    if (handle) {
        driver_bind(handle, find_unversioned);
        dlclose(handle);
    }
}

static void *find_and_keep(const char *name)
{
    void *found = linker_find_global(name);
    if (found)
        linker_keep(found);
    return found;
}

void linker_meet_stacks(void)
{
    if (process_setting(SETTING_DISABLE))
        return;
    cpython_bind(find_and_keep);
    if (process_setting(SETTING_STACKS) & TRACE_STACKS_NATIVE)
        unwinder_bind(find_unversioned);
}
