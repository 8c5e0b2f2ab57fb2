/* Finds CUPTI, and gives it up when the program, or a profiler inside it, wants it. */
#include "cupti.h"

#include "hook.h"
#include "linker/symbols.h"
#include "record/cuda/driver.h"
#include "record/timing/cupti.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

/* The copy beside the program's own CUDA comes first, even where a newer one is installed: it is
 * the one that the program would open later, and a process should not hold two. */
static void open_cupti(void)
{
    static const char *const neighbours[] = {"libcudart", "libnvrtc", "libcublas"};
    static const char *const from_libraries[] = {"", "../../cuda_cupti/lib/",
                                                 "../extras/CUPTI/lib64/"};
    static const char *const from_toolkit[] = {"/lib64/", "/lib/", "/extras/CUPTI/lib64/"};
    const char *toolkits[] = {secure_getenv("CUDA_HOME"), secure_getenv("CUDA_PATH"),
                              "/usr/local/cuda"};
    struct object object;
    for (size_t i = 0; i < 9; i++)
        if (object_named(neighbours[i / 3], &object) &&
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
    dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD); /* the program may close its own handle */
    return symbols_find(symbol, NULL, object.position, object.position).first;
}

void start_gpu_time(void)
{
    cupti_start(find_in_cupti);
}

/* All of these take their arguments in registers, which pass through as they are. */
#define take_over_PARAMS void *first, void *second, void *third, void *fourth
#define take_over_ARGS first, second, third, fourth
HANDLER(take_over)
{
    cupti_yield();
    return FORWARD(take_over);
}

#define CUPTI_HOOK(symbol, handler, since) TOOLKIT_HOOK(symbol, handler, LIBRARY_CUPTI, "libcupti")
CUPTI_HOOKS(CUPTI_HOOK)
