/* Finds the libraries that the recorder calls: the driver, Python and the unwinder. */
#include "discover.h"

#include "linker/lookup.h"
#include "linker/symbols.h"
#include "record/core/process.h"
#include "record/cuda/driver.h"
#include "record/stacks/cpython.h"
#include "record/stacks/unwinder.h"
#include "wrappers.h"

static void *find_unversioned(void *handle, const char *name)
{
    return linker_find(handle, name, NULL);
}

static void *find_in_object(void *object, const char *name)
{
    size_t position = ((const struct object *)object)->position;
    return symbols_find(name, NULL, position, position).first;
}

static void find_driver(const void *function)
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

void keep_python_loaded(void)
{
    struct object object;
    void *function = __atomic_exchange_n(&interpreter, NULL, __ATOMIC_RELAXED);
    if (function && object_at(function, &object))
        linker_open_loaded(object.path);
}

void discover_libraries(const void *driver_function)
{
    if (driver_function)
        find_driver(driver_function);
    if (process_setting(SETTING_DISABLE))
        return;
    wrappers_check_versions();
    cpython_bind(find_python);
    if (process_setting(SETTING_STACKS) & TRACE_STACKS_NATIVE)
        unwinder_bind(&(struct unwinder_linker){find_unversioned, symbols_redirect});
}
