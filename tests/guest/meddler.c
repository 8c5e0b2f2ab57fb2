/* A preload between ours and the driver. It calls the program back from inside our hooks. */
#include "check.h"

#include <dlfcn.h>

__attribute__((weak, visibility("default"))) void meddle(void);

/* No driver function takes more than eleven integers or pointers. */
#define PARAMETERS \
    long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k
#define MEDDLE_IN(function)                                    \
    EXPORTED int function(PARAMETERS)                          \
    {                                                          \
        int (*next)(PARAMETERS) = dlsym(RTLD_NEXT, #function); \
        meddle();                                              \
        return next(a, b, c, d, e, f, g, h, i, j, k);          \
    }

MEDDLE_IN(cuLaunchKernel)
MEDDLE_IN(cuModuleLoadData)
MEDDLE_IN(cuCtxSynchronize)
