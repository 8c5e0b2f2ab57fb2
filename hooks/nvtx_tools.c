/* Finds the tool that NVTX would have used if NVTX_INJECTION64_PATH did not name kprof.
 * The order is that of nvtxInit.h: a statically linked tool, and then the driver's. */
#include "nvtx_tools.h"

#include "linker/file_symbols.h"
#include "linker/lookup.h"
#include "record/core/caller_state.h"
#include "run/settings.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MARKER_FOLDER "/run/nvidia/nvtx"
#define MARKER "/nvtx-cuda.yaml"

/* Each copy of NVTX has a hidden, weak variable of this name, which a static tool overrides. */
static void *static_tool(enum nvtx_part part, const void *inside)
{
    const char *name = part == NVTX_CORE ? "InitializeInjectionNvtx2_fnptr"
                                         : "InitializeInjectionNvtxExtension_fnptr";
    struct object object;
    if (!object_at(inside, &object))
        return NULL;
    void **variable = file_symbols_find_pointer(&object, name, inside, "nvtx");
    return variable ? *variable : NULL;
}

/* A tool that wants its calls through the driver creates one of these files. */
static bool driver_has_tool(void)
{
    if (access(MARKER_FOLDER MARKER, F_OK) == 0)
        return true;
    if (geteuid() == 0)
        return access(MARKER_FOLDER "/user.0" MARKER, F_OK) == 0;
    const char *folder = variable_text("XDG_RUNTIME_DIR");
    char *path;
    if (!folder || asprintf(&path, "%s/nvidia/nvtx" MARKER, folder) < 0)
        return false;
    bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

/* NVTX has just opened us, so the dynamic linker may be called here. */
static void *drivers_tool(enum nvtx_part part)
{
    if (!driver_has_tool())
        return NULL;
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    int (*ask)(enum nvtx_part, void **) =
        driver ? linker_find(driver, "cuNvtxGetInjectionInitializer", NULL) : NULL;
    void *tool = NULL;
    if (!driver)
        dlerror();
    return ask && ask(part, &tool) == 0 ? tool : NULL;
}

void *nvtx_displaced_tool(enum nvtx_part part, const void *inside)
{
    KEEP_CALLER_STATE();
    return linker_is_ours(inside) ? NULL : static_tool(part, inside) ?: drivers_tool(part);
}
