/* Another tool's preload, which wraps cuLaunchKernel and prints a line for each call. */
#include "check.h"

#include <cuda.h>
#include <dlfcn.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
EXPORTED CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz,
                                 unsigned bx, unsigned by, unsigned bz, unsigned shared,
                                 CUstream stream, void **parameters, void **extra)
{
    __typeof__(cuLaunchKernel) *next = dlsym(RTLD_NEXT, "cuLaunchKernel");
    puts("shim");
    return next(function, gx, gy, gz, bx, by, bz, shared, stream, parameters, extra);
}
