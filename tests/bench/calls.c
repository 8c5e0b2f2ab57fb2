/*
 * Times batches of a driver function that has a wrapper, past it and through it by turns.
 *
 * Prints a line for each round: nanoseconds a call for the real arm, the wrapped arm, and two
 * readings of the processor's counter. The last line is the number of wrapped calls.
 */
#include "record/core/clock.h"
#include "rig.h"

#include <stdio.h>
#include <string.h>

enum {
    BATCH = 4096
};

typedef CUresult function(int *);

/* Not inlined, so that both arms run the very same instructions. */
__attribute__((noinline)) static double time_batch(function *call)
{
    unsigned errors = 0;
    int version;
    double start = rig_now_ns();
    for (int i = 0; i < BATCH; i++)
        errors |= call(&version);
    double elapsed = rig_now_ns() - start;
    rig_require(!errors, "a call");
    return elapsed / BATCH;
}

static CUresult read_ticks(int *sum)
{
    *sum = (int)(ticks_now() + ticks_now());
    return CUDA_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: calls linked|proc-address ROUNDS\n", stderr);
        return 2;
    }
    long rounds = rig_number(argv[2]);
    void *arms[ARMS];
    rig_enter_context();
    rig_find_function("cuDriverGetVersion", arms);
    if (strcmp(argv[1], "linked") == 0)
        arms[HOOKED] = cuDriverGetVersion;

    for (long round = 0; round < rounds; round++) {
        enum arm first = rig_first_arm(round);
        double ns[ARMS];
        ns[first] = time_batch(arms[first]);
        ns[!first] = time_batch(arms[!first]);
        printf("%.3f %.3f %.3f\n", ns[REAL], ns[HOOKED], time_batch(read_ticks));
    }
    printf("%ld\n", rounds * BATCH);
    return 0;
}
