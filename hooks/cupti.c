/* Finds CUPTI, and gives it up when the program, or a profiler inside it, wants it. */
#include "cupti.h"

#include "hook.h"
#include "record/cupti.h"
#include "record/driver.h"
#include "symbols.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool open_in(const char *folder, int folder_length, const char *below, int major)
{
    char *path;
    if (asprintf(&path, "%.*s%slibcupti.so.%d", folder_length, folder, below, major) < 0)
        return false;
    bool opened = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!opened)
        dlerror();
    free(path);
    return opened;
}

/* A library of the same soname that the program opens later would be given this copy, so the one
 * beside the program's own CUDA comes first. */
static void open_cupti(int major)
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
            open_in(object.path, (int)(basename(object.path) - object.path), from_libraries[i % 3],
                    major))
            return;
    if (open_in("", 0, "", major))
        return;
    for (size_t i = 0; i < 9; i++)
        if (toolkits[i / 3] && open_in(toolkits[i / 3], INT_MAX, from_toolkit[i % 3], major))
            return;
}

static void *find_in_cupti(const char *symbol)
{
    /* A CUPTI newer than the driver does not work. */
    int version = 0;
    struct object object;
    int newest = ASK(version, &version) && version < 13000 ? 12 : 13;
    for (int major = newest; major >= 12 && !object_named("libcupti", &object); major--)
        open_cupti(major);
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
