/* What the timing programs share: a driver with empty kernels, reached past kprof or through it. */
#ifndef BENCH_RIG_H
#define BENCH_RIG_H

#include <cuda.h>
#include <cudaTypedefs.h>
#include <stdbool.h>

#define CHECK(call) rig_require((call) == CUDA_SUCCESS, #call)

enum arm {
    REAL,
    HOOKED,
    ARMS
};

struct entries {
    PFN_cuLaunchKernel_v4000 launch;
    PFN_cuGraphLaunch_v10000 replay;
};

_Noreturn void rig_fail(const char *what);

static inline void rig_require(bool held, const char *what)
{
    if (!held)
        rig_fail(what);
}

long rig_number(const char *text);
double rig_now_ns(void);

/* Starts the driver and makes its context current on the calling thread. */
void rig_enter_context(void);
CUfunction rig_empty_kernel(int number);

/* Fills both arms by the route "linked" or "proc-address". Without kprof they are the same. */
void rig_find_entries(const char *route, struct entries arms[ARMS]);

/* The same for any function, as cuGetProcAddress gives it. */
void rig_find_function(const char *name, void *arms[ARMS]);

/* The arm that goes first in a round: random-looking, and the same on every thread. */
enum arm rig_first_arm(long round);

#endif
