/* Sets up a driver with empty kernels for the timing programs, with or without kprof. */
#include "rig.h"

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef __aarch64__
#define FIRST_GLIBC "GLIBC_2.17"
#else
#define FIRST_GLIBC "GLIBC_2.2.5"
#endif

void rig_fail(const char *what)
{
    fprintf(stderr, "bench: %s failed\n", what);
    exit(1);
}

long rig_number(const char *text)
{
    char *end;
    long number = strtol(text, &end, 10);
    rig_require(!*end && number > 0, "reading a positive number");
    return number;
}

double rig_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

void rig_enter_context(void)
{
    CUcontext context;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
}

CUfunction rig_empty_kernel(int number)
{
    char name[32], ptx[256];
    snprintf(name, sizeof name, "empty_%d", number);
    snprintf(ptx, sizeof ptx,
             ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry %s()\n{\nret;\n}\n",
             name);
    CUmodule module;
    CUfunction function;
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&function, module, name));
    return function;
}

/* kprof's dlsym has no version, so asking for one finds glibc's own. */
static void *real_symbol(const char *name)
{
    void *(*glibc_dlsym)(void *, const char *) = dlvsym(RTLD_DEFAULT, "dlsym", FIRST_GLIBC);
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    void *symbol = glibc_dlsym && driver ? glibc_dlsym(driver, name) : NULL;
    rig_require(symbol, name);
    return symbol;
}

static struct entries by_proc_address(PFN_cuGetProcAddress_v12000 get)
{
    void *launch, *replay;
    CHECK(get("cuLaunchKernel", &launch, 12000, CU_GET_PROC_ADDRESS_DEFAULT, NULL));
    CHECK(get("cuGraphLaunch", &replay, 12000, CU_GET_PROC_ADDRESS_DEFAULT, NULL));
    return (struct entries){launch, replay};
}

void rig_find_entries(const char *route, struct entries arms[ARMS])
{
    if (strcmp(route, "linked") == 0) {
        arms[REAL] = (struct entries){real_symbol("cuLaunchKernel"), real_symbol("cuGraphLaunch")};
        arms[HOOKED] = (struct entries){cuLaunchKernel, cuGraphLaunch};
    } else {
        rig_require(strcmp(route, "proc-address") == 0, "reading the route");
        arms[REAL] = by_proc_address(real_symbol("cuGetProcAddress_v2"));
        arms[HOOKED] = by_proc_address(cuGetProcAddress);
    }
}

void rig_find_function(const char *name, void *arms[ARMS])
{
    PFN_cuGetProcAddress_v12000 real = real_symbol("cuGetProcAddress_v2");
    CHECK(real(name, &arms[REAL], 12000, CU_GET_PROC_ADDRESS_DEFAULT, NULL));
    CHECK(cuGetProcAddress(name, &arms[HOOKED], 12000, CU_GET_PROC_ADDRESS_DEFAULT, NULL));
    rig_require(arms[REAL] && arms[HOOKED], name);
}

enum arm rig_first_arm(long round)
{
    uint64_t mixed = (uint64_t)round * 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ mixed >> 31) * 0xbf58476d1ce4e5b9U;
    return mixed >> 63 ? HOOKED : REAL;
}
