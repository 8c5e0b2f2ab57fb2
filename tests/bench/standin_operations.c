/*
 * Times batches of one operation on the stand-in driver, past kprof and through it by turns.
 *
 * Prints a line for each round: nanoseconds a call for the real arm, the hooked arm, clock_gettime,
 * and two readings of the processor's counter. The last line is the number of hooked calls.
 */
#include "record/core/clock.h"
#include "rig.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    BATCH = 4096
};

/* Each takes at most four integers or pointers, so one signature serves all. */
typedef CUresult operation(uintptr_t, uintptr_t, uintptr_t, uintptr_t);

/* Not inlined, so that both arms run the very same instructions. */
__attribute__((noinline)) static double time_batch(operation *call, const uintptr_t *arguments)
{
    unsigned errors = 0;
    double start = rig_now_ns();
    for (int i = 0; i < BATCH; i++)
        errors |= call(arguments[0], arguments[1], arguments[2], arguments[3]);
    double elapsed = rig_now_ns() - start;
    rig_require(!errors, "an operation");
    return elapsed / BATCH;
}

static CUresult read_clock(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    struct timespec now;
    return clock_gettime(CLOCK_MONOTONIC, &now) ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

static CUresult read_ticks(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    uint64_t start = ticks_now();
    return start | ticks_now() ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: standin_operations FUNCTION ROUNDS\n", stderr);
        return 2;
    }
    long rounds = rig_number(argv[2]);
    CUdeviceptr device;
    static char host[4];
    rig_enter_context();
    CHECK(cuMemAlloc(&device, sizeof host));
    uintptr_t arguments[4] = {0};
    if (!strstr(argv[1], "Synchronize")) {
        arguments[0] = device;
        arguments[1] = strstr(argv[1], "Memset") ? 0 : (uintptr_t)host;
        arguments[2] = sizeof host;
    }
    void *arms[ARMS];
    rig_find_function(argv[1], arms);

    for (long round = 0; round < rounds; round++) {
        double ns[ARMS];
        for (unsigned turn = 0; turn < ARMS; turn++) {
            unsigned arm = rig_first_arm(round) ^ turn;
            ns[arm] = time_batch(arms[arm], arguments);
        }
        printf("%.3f %.3f %.3f %.3f\n", ns[REAL], ns[HOOKED], time_batch(read_clock, arguments),
               time_batch(read_ticks, arguments));
    }
    printf("%ld\n", rounds * BATCH);
    return 0;
}
