/* Allocates and frees on the stand-in driver, for a Python caller whose stack kprof then takes. */
#include "rig.h"

#include <stdio.h>

#define EXPORTED __attribute__((visibility("default")))

enum {
    BATCH = 256,
    BYTES = 64
};

EXPORTED void time_allocations(long rounds);
EXPORTED void churn(long count);

static double time_batch(PFN_cuMemAlloc_v3020 allocate, PFN_cuMemFree_v3020 release)
{
    CUdeviceptr addresses[BATCH];
    double start = rig_now_ns();
    for (int i = 0; i < BATCH; i++)
        CHECK(allocate(&addresses[i], BYTES));
    double elapsed = rig_now_ns() - start;
    for (int i = BATCH; i-- > 0;)
        CHECK(release(addresses[i]));
    return elapsed / BATCH;
}

/* Prints a line for each round, with the nanoseconds of an allocation past kprof and through it.
 * The last line is the number of hooked allocations. */
void time_allocations(long rounds)
{
    void *allocators[ARMS];
    void *releasers[ARMS];
    rig_enter_context();
    rig_find_function("cuMemAlloc", allocators);
    rig_find_function("cuMemFree", releasers);
    for (long round = 0; round < rounds; round++) {
        double ns[ARMS];
        for (unsigned turn = 0; turn < ARMS; turn++) {
            unsigned arm = rig_first_arm(round) ^ turn;
            ns[arm] = time_batch(allocators[arm], releasers[arm]);
        }
        printf("%.3f %.3f\n", ns[REAL], ns[HOOKED]);
    }
    printf("%ld\n", rounds * BATCH);
    fflush(stdout);
}

/* Keeps a few allocations live, and replaces one at a time with one of another size. */
void churn(long count)
{
    static CUdeviceptr live[4];
    rig_enter_context();
    for (long i = 0; i < count; i++) {
        if (live[i % 4])
            CHECK(cuMemFree(live[i % 4]));
        CHECK(cuMemAlloc(&live[i % 4], BYTES + i % 997));
    }
}
