/* Hooks the start of the profiled program, and each way in which it can exit. */
#include "libc.h"
#include "order.h"
#include "record/core/process.h"
#include "wrappers.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* This is looked up early, because _exit may be called from a signal handler. */
static void (*next_exit)(int);

__attribute__((constructor)) static void begin(int argc, char **argv)
{
    next_exit = linker_find(RTLD_NEXT, "_exit", NULL);
    /* A child that dropped LD_PRELOAD still has the variable that makes NVTX open us. */
    if (linker_find_from("", "kprof_api_phase", NULL))
        process_begin(argc, argv);
    else
        process_disable();
    order_begin();
    wrappers_begin();
}

__attribute__((destructor)) static void end(void)
{
    order_end();
    process_end();
}

/* Python's workers and some shells exit this way, which skips all destructors. */
EXPORTED void _exit(int status)
{
    process_leave(status);
    if (next_exit)
        next_exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

/* guard: no-dlopen-hook */
EXPORTED void _Exit(int status)
{
    _exit(status);
}

/* ASan ends a program in which its runtime is not the first library. A program's own definition
 * of this function comes before ours. */
EXPORTED EARLY const char *__asan_default_options(void)
{
    /* guard: asan-link-order */
    return "verify_asan_link_order=0";
}
