/* A preload that refuses allocations to libkprof.so alone: STARVE_COUNT of them, after granting
 * STARVE_AFTER. It says "starved" on standard error at the first. */
#include "check.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <unistd.h>

static bool refuses(const void *caller)
{
    static int seen;
    Dl_info info;
    if (!dladdr(caller, &info) || !strstr(info.dli_fname, "libkprof.so"))
        return false;
    int past = seen++ - number(getenv("STARVE_AFTER"));
    if (past < 0 || past >= number(getenv("STARVE_COUNT")))
        return false;
    if (past == 0)
        dprintf(STDERR_FILENO, "starved\n");
    errno = ENOMEM;
    return true;
}

// NOLINTBEGIN(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)
#define STARVE(type, function, parameters, ...)                                 \
    EXPORTED type *function parameters                                          \
    {                                                                           \
        static type *(*next)parameters;                                         \
        if (!next)                                                              \
            next = dlsym(RTLD_NEXT, #function);                                 \
        return refuses(__builtin_return_address(0)) ? NULL : next(__VA_ARGS__); \
    }

STARVE(void, malloc, (size_t size), size)
STARVE(void, calloc, (size_t count, size_t size), count, size)
STARVE(void, realloc, (void *old, size_t size), old, size)
STARVE(void, reallocarray, (void *old, size_t count, size_t size), old, count, size)
STARVE(void, aligned_alloc, (size_t alignment, size_t size), alignment, size)
STARVE(char, strdup, (const char *text), text)
STARVE(char, strndup, (const char *text, size_t most), text, most)
// NOLINTEND(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)
