/* Finds the libraries that the recorder calls: the driver, Python, the unwinder and CUPTI. */
#include "discover.h"

#include "linker/lookup.h"
#include "linker/symbols.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "record/cuda/driver.h"
#include "record/stacks/cpython.h"
#include "record/stacks/unwinder.h"
#include "record/timing/cupti.h"
#include "table.h"
#include "wrappers.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void find_driver(const void *function)
{
    /* The function may be another preload's wrapper, or lie in a library behind the driver. */
    struct object object;
    static size_t bound = SIZE_MAX;
    if ((object_named("libcuda.so", &object) || object_at(function, &object)) &&
        object.position != LOAD_ACQUIRE(bound)) {
        driver_bind(&object);
        STORE_RELEASE(bound, object.position);
    }
}

static void *interpreter;

static void *find_python(const char *name)
{
    void *found = symbols_find(name, NULL, 0).first;
    if (found)
        STORE(interpreter, found);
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
        unwinder_bind();
}

/* A CUPTI newer than the driver does not work. */
static int newest_major(void)
{
    int version = 0;
    return ASK(version, &version) && version < 13000 ? 12 : 13;
}

static bool open_in(const char *folder, int folder_length, const char *below)
{
    bool opened = false;
    for (int major = newest_major(); major >= 12 && !opened; major--) {
        char *path;
        if (asprintf(&path, "%.*s%slibcupti.so.%d", folder_length, folder, below, major) < 0)
            return false;
        opened = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        if (!opened)
            dlerror();
        free(path);
    }
    return opened;
}

/* The copy next to the program's CUDA libraries comes first, even if a newer one is installed. The
 * program would open that one later, and a process should not hold two. */
static void open_cupti(void)
{
    static const char *const cuda_libraries[] = {"libcudart", "libnvrtc", "libcublas"};
    static const char *const from_libraries[] = {"", "../../cuda_cupti/lib/",
                                                 "../extras/CUPTI/lib64/"};
    static const char *const from_toolkit[] = {"/lib64/", "/lib/", "/extras/CUPTI/lib64/"};
    const char *toolkits[] = {secure_getenv("CUDA_HOME"), secure_getenv("CUDA_PATH"),
                              "/usr/local/cuda"};
    struct object object;
    for (size_t i = 0; i < 9; i++)
        if (object_named(cuda_libraries[i / 3], &object) &&
            open_in(object.path, (int)(basename(object.path) - object.path), from_libraries[i % 3]))
            return;
    if (open_in("", 0, ""))
        return;
    for (size_t i = 0; i < 9; i++)
        if (toolkits[i / 3] && open_in(toolkits[i / 3], INT_MAX, from_toolkit[i % 3]))
            return;
}

static void *find_in_cupti(const char *symbol)
{
    struct object object;
    if (!object_named("libcupti", &object))
        open_cupti();
    if (!object_named("libcupti", &object))
        return NULL;
    linker_open_loaded(object.path); /* The program may close its own handle. */
    return symbols_find_in(&object, symbol, NULL);
}

void start_recording(void)
{
    if (!process_record())
        return;
    int version = 0;
    if (ASK(version, &version) && version > NEWEST_KNOWN_DRIVER)
        note_gap(TRACE_GAP_NEWER_DRIVER);
    cupti_start(find_in_cupti);
}
