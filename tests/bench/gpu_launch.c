/*
 * Times batches of launches of an empty kernel on a real GPU, past kprof and through it by turns.
 *
 * Writes a line for each round: nanoseconds a launch for the real and the hooked arm. The last line
 * is the number of launches through the hooked arm. A file takes them, as nsys has standard output.
 */
#include "rig.h"

#include <stdio.h>

/* A batch is far shorter than the driver's queue, so no launch waits for the GPU. */
enum {
    BATCH = 50,
    WARM_UP_ROUNDS = 100
};

__attribute__((noinline)) static double time_batch(struct entries entries, CUfunction kernel,
                                                   CUstream stream)
{
    unsigned errors = 0;
    double start = rig_now_ns();
    for (int i = 0; i < BATCH; i++)
        errors |= entries.launch(kernel, 1, 1, 1, 32, 1, 1, 0, stream, NULL, NULL);
    double elapsed = rig_now_ns() - start;
    rig_require(!errors, "a launch");
    CHECK(cuStreamSynchronize(stream));
    return elapsed / BATCH;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: gpu_launch linked|proc-address ROUNDS FILE\n", stderr);
        return 2;
    }
    long rounds = rig_number(argv[2]);
    FILE *out = fopen(argv[3], "w");
    rig_require(out, argv[3]);

    struct entries arms[ARMS];
    CUstream stream;
    rig_enter_context();
    rig_find_entries(argv[1], arms);
    CUfunction kernel = rig_empty_kernel(0);
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));

    for (long round = -WARM_UP_ROUNDS; round < rounds; round++) {
        double ns[ARMS] = {0};
        for (unsigned turn = 0; turn < ARMS; turn++) {
            unsigned arm = rig_first_arm(round) ^ turn;
            ns[arm] = time_batch(arms[arm], kernel, stream);
        }
        if (round >= 0)
            fprintf(out, "%.3f %.3f\n", ns[REAL], ns[HOOKED]);
    }
    fprintf(out, "%ld\n", (WARM_UP_ROUNDS + rounds) * BATCH);
    return fclose(out) != 0;
}
