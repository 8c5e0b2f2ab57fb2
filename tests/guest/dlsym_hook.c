/* Another tool that hooks dlsym, and prints a line for each launch through a pointer that it gave.
 * It goes straight to glibc's dlsym, or with HOOK_CHAINS to the next one. */
#include "check.h"

#include <cuda.h>
#include <dlfcn.h>

#ifdef __aarch64__
#define FIRST_GLIBC "GLIBC_2.17"
#else
#define FIRST_GLIBC "GLIBC_2.2.5"
#endif

static __typeof__(cuLaunchKernel) *real_launch;

static CUresult launch(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                       unsigned by, unsigned bz, unsigned shared, CUstream stream,
                       void **parameters, void **extra)
{
    puts("hooked");
    return real_launch(function, gx, gy, gz, bx, by, bz, shared, stream, parameters, extra);
}

EXPORTED void *dlsym(void *handle, const char *name)
{
    __typeof__(dlsym) *next = dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC);
    if (getenv("HOOK_CHAINS"))
        next = next(RTLD_NEXT, "dlsym");
    void *found = next(handle, name);
    if (!found || strcmp(name, "cuLaunchKernel") != 0)
        return found;
    real_launch = found;
    return launch;
}
