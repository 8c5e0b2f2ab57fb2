/* many_modules COUNT: loads, launches and unloads that many modules, each with a kernel of its own.
 * Kernel N runs 1 + N % 3 times. Prints the nanoseconds, and the peak memory in KiB. */
#include "rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long peak_kib(void)
{
    char line[256];
    long peak = 0;
    FILE *status = fopen("/proc/self/status", "r");
    rig_require(status, "reading the status");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            peak = strtol(line + 6, NULL, 10);
    fclose(status);
    return peak;
}

int main(int argc, char **argv)
{
    rig_require(argc == 2, "reading the arguments");
    long count = rig_number(argv[1]);
    rig_enter_context();

    CUfunction first = NULL;
    double start = rig_now_ns();
    for (int i = 0; i < count; i++) {
        CUfunction function = rig_empty_kernel(i);
        first = first ? first : function;
        rig_require(function == first, "reusing the handle");
        for (int launch = 0; launch <= i % 3; launch++)
            CHECK(cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
        CUmodule module;
        CHECK(cuFuncGetModule(&module, function));
        CHECK(cuModuleUnload(module));
    }
    double elapsed = rig_now_ns() - start;
    printf("%.0f %ld\n", elapsed, peak_kib());
    return 0;
}
