/* Uses the dynamic loader, and links no CUDA library. What it prints must not depend on the
 * preload. */
#include "check.h"

#include <cuda.h>
#include <dlfcn.h>
#include <errno.h>

static void *open_library(const char *path, int scope)
{
    void *library = dlopen(path, RTLD_NOW | scope);
    if (!library)
        fprintf(stderr, "%s\n", dlerror());
    ASSERT(library);
    return library;
}

/* calls FUNCTION LIBRARY...: opens them all, each in a scope of its own, then calls it in each. */
static void calls(void)
{
    for (char **path = arguments + 1; *path; path++)
        open_library(*path, RTLD_LOCAL);
    for (char **path = arguments + 1; *path; path++) {
        void (*function)(void) = dlsym(open_library(*path, RTLD_LOCAL), arguments[0]);
        ASSERT(function);
        function();
    }
}

/* calls_and_closes FUNCTION LIBRARY...: one library at a time, so that addresses are reused. */
static void calls_and_closes(void)
{
    for (char **path = arguments + 1; *path; path++) {
        void *library = open_library(*path, RTLD_LOCAL);
        void (*function)(void) = dlsym(library, arguments[0]);
        ASSERT(function);
        function();
        OK(dlclose(library));
    }
}

/* looks_up LIBRARY|default|next NAME...: prints the outcome of each look-up. */
static void looks_up(void)
{
    void *handle = RTLD_DEFAULT;
    if (strcmp(arguments[0], "next") == 0)
        handle = RTLD_NEXT;
    else if (strcmp(arguments[0], "default") != 0)
        handle = open_library(arguments[0], RTLD_LOCAL);
    for (char **name = arguments + 1; *name; name++) {
        errno = EDOM;
        void *found = dlsym(handle, *name);
        int error = errno;
        const char *message = dlerror();
        printf("%s %s, errno %d, dlerror %s\n", *name, found ? "found" : "missing", error,
               message ? message : "none");
        ASSERT(dlsym(handle, *name) == found);
        dlerror();
    }
}

/* owner LIBRARY NAME: prints the file that the answer lies in. */
static void owner(void)
{
    Dl_info info;
    ASSERT(dladdr(dlsym(open_library(arguments[0], RTLD_LOCAL), arguments[1]), &info));
    puts(basename(info.dli_fname));
}

/* A driver in a scope of its own is not in the default one. */
static void looks_past_local_driver(void)
{
    open_library("libcuda.so.1", RTLD_LOCAL);
    ASSERT(!dlsym(RTLD_DEFAULT, "cuLaunchKernel"));
    open_library("libcuda.so.1", RTLD_GLOBAL);
    ASSERT(dlsym(RTLD_DEFAULT, "cuLaunchKernel"));
}

/* An error that the program has yet to collect outlives a call into the driver. */
static void keeps_pending_error(void)
{
    CUresult (*init)(unsigned) = dlsym(open_library("libcuda.so.1", RTLD_LOCAL), "cuInit");
    ASSERT(!dlsym(RTLD_DEFAULT, "no_such_function"));
    OK(init(0));
    const char *message = dlerror();
    ASSERT(message && strstr(message, "no_such_function"));
}

/* asks NAME...: prints what cuGetProcAddress says at each version, numbering the distinct answers.
 */
static void asks(void)
{
    static const int versions[] = {2000,  4000,  7000,  10000, 10010,
                                   11000, 11040, 12000, 13000, 13010};
    __typeof__(cuGetProcAddress) *ask =
        dlsym(open_library("libcuda.so.1", RTLD_LOCAL), "cuGetProcAddress_v2");
    for (char **name = arguments; *name; name++) {
        void *answers[2 * COUNT_OF(versions)];
        for (size_t i = 0; i < COUNT_OF(answers); i++) {
            CUdriverProcAddressQueryResult status = CU_GET_PROC_ADDRESS_SUCCESS;
            answers[i] = answers;
            CUresult result = ask(*name, &answers[i], versions[i / 2], i % 2 * 2, &status);
            size_t first = 0;
            while (answers[first] != answers[i])
                first++;
            printf("%s %d %zu: result %d, status %d, answer %zu, null %d, untouched %d\n", *name,
                   versions[i / 2], i % 2, result, status, first, !answers[i],
                   answers[i] == answers);
        }
    }
}

MAIN(SCENARIO(calls), SCENARIO(calls_and_closes), SCENARIO(looks_up), SCENARIO(owner),
     SCENARIO(looks_past_local_driver), SCENARIO(keeps_pending_error), SCENARIO(asks))
