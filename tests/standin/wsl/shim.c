/* A libcuda.so.1 like WSL2's: each function forwards, by dlsym, to its namesake in a second
 * library. */
#include <dlfcn.h>
#include <stdlib.h>

/* Every driver function takes at most eleven integers or pointers, so one signature serves all. */
#define PARAMETERS \
    long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k
typedef int (*function)(PARAMETERS);

static function resolve(function *cache, const char *symbol)
{
    function real = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (!real) {
        void *driver = dlopen("libcuda.so.1.1", RTLD_NOW | RTLD_LOCAL);
        if (!driver)
            abort();
        real = (function)dlsym(driver, symbol);
        __atomic_store_n(cache, real, __ATOMIC_RELAXED);
    }
    return real;
}

#define ENTRY(symbol, since)                                             \
    __attribute__((visibility("default"))) int symbol(PARAMETERS)        \
    {                                                                    \
        static function real;                                            \
        return resolve(&real, #symbol)(a, b, c, d, e, f, g, h, i, j, k); \
    }
#define STREAM_ENTRY(symbol, since) ENTRY(symbol, since) ENTRY(symbol##_ptsz, since)
#define BLOCKING_ENTRY(symbol, since) ENTRY(symbol, since) ENTRY(symbol##_ptds, since)
#include "../driver/entry_points.def"
