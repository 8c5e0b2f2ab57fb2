/*
 * Times batches of launches on the stand-in driver, past kprof and through it by turns.
 *
 * Prints a line for each thread and round: nanoseconds a call for the real arm, the hooked arm and
 * clock_gettime. The last line is the number of kernels that ran through the hooked arm.
 */
#include "rig.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    KERNELS = 64,
    SHAPES = 4,
    GRAPH_KERNELS = 8,
    BATCH = 4096,
    MAX_THREADS = 64,
    LAYER_LAUNCHES = 20,
    PAGE = 4096,
    OTHER_PAGES = 6000,
    OTHER_PAGES_A_LAUNCH = 500
};

struct call {
    CUfunction kernel;
    unsigned grid, block;
};

struct sample {
    double arm[ARMS], clock;
};

static struct entries arms[ARMS];
static struct call calls[BATCH];
static CUfunction kernels[KERNELS];
static pthread_barrier_t barrier;
static bool replaying, is_cold;
static long rounds;

/* A mix comes in no order that a cache of the last launch could use. */
static void plan_calls(bool mixed)
{
    unsigned state = 1;
    for (int i = 0; i < KERNELS; i++)
        kernels[i] = rig_empty_kernel(i);
    for (int i = 0; i < BATCH; i++) {
        state = state * 1664525U + 1013904223U;
        unsigned pick = mixed ? state >> 16 : 0, shape = pick / KERNELS % SHAPES;
        calls[i] = (struct call){kernels[pick % KERNELS], 1 + 40 * shape, 32U << shape};
    }
}

static CUgraphExec capture_graph(CUstream stream)
{
    CUgraph graph;
    CUgraphExec exec;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    for (int i = 0; i < GRAPH_KERNELS; i++)
        CHECK(cuLaunchKernel(kernels[i], 1, 1, 1, 32, 1, 1, 0, stream, NULL, NULL));
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    return exec;
}

/* Not inlined, so that both arms run the very same instructions. */
__attribute__((noinline)) static double time_batch(struct entries entries, CUstream stream,
                                                   CUgraphExec exec)
{
    unsigned errors = 0;
    double start = rig_now_ns();
    if (exec) {
        for (int i = 0; i < BATCH; i++)
            errors |= entries.replay(exec, stream);
    } else {
        for (const struct call *call = calls; call < calls + BATCH; call++)
            errors |= entries.launch(call->kernel, call->grid, 1, 1, call->block, 1, 1, 0, stream,
                                     NULL, NULL);
    }
    double elapsed = rig_now_ns() - start;
    rig_require(!errors, "a launch");
    return elapsed / BATCH;
}

/* A model's layer repeats, and the framework empties the caches between its launches. The atomic
 * add stands for the driver's first lock, which waits for all stores before it. */
__attribute__((noinline)) static double time_cold_batch(struct entries entries, CUstream stream)
{
    static volatile char other[OTHER_PAGES][PAGE];
    static unsigned page, lock;
    double elapsed = 0;
    for (int i = 0; i < BATCH; i++) {
        for (int j = 0; j < OTHER_PAGES_A_LAUNCH; j++, page = (page + 1) % OTHER_PAGES)
            for (unsigned line = 0; line < 6; line++)
                other[page][(page * 7 + line * 11) * 64 % PAGE]++;
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
        const struct call *call = &calls[i % LAYER_LAUNCHES];
        double start = rig_now_ns();
        CHECK(entries.launch(call->kernel, call->grid, 1, 1, call->block, 1, 1, 0, stream, NULL,
                             NULL));
        __atomic_fetch_add(&lock, 1, __ATOMIC_SEQ_CST);
        elapsed += rig_now_ns() - start;
    }
    return elapsed / BATCH;
}

static double time_clock(void)
{
    struct timespec now;
    double start = rig_now_ns();
    for (int i = 0; i < BATCH; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
    return (rig_now_ns() - start) / BATCH;
}

static void *measure(void *output)
{
    struct sample *samples = output;
    CUstream stream;
    rig_enter_context();
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CUgraphExec exec = replaying ? capture_graph(stream) : NULL;

    for (long round = 0; round < rounds; round++) {
        for (unsigned turn = 0; turn < ARMS; turn++) {
            unsigned arm = rig_first_arm(round) ^ turn;
            /* Threads are in the same arm at the same time, or they could not contend. */
            pthread_barrier_wait(&barrier);
            samples[round].arm[arm] =
                is_cold ? time_cold_batch(arms[arm], stream) : time_batch(arms[arm], stream, exec);
        }
        samples[round].clock = time_clock();
    }
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("usage: standin_launch one|mix|graph|cold linked|proc-address THREADS ROUNDS\n",
              stderr);
        return 2;
    }
    long count = rig_number(argv[3]);
    rounds = rig_number(argv[4]);
    replaying = strcmp(argv[1], "graph") == 0;
    is_cold = strcmp(argv[1], "cold") == 0;
    rig_require(count <= MAX_THREADS, "keeping to 64 threads");
    rig_enter_context();
    rig_find_entries(argv[2], arms);
    plan_calls(is_cold || strcmp(argv[1], "mix") == 0);

    pthread_t threads[MAX_THREADS];
    struct sample *samples = calloc(count * rounds, sizeof *samples);
    rig_require(samples && !pthread_barrier_init(&barrier, NULL, count), "allocating");
    for (long i = 0; i < count; i++)
        rig_require(!pthread_create(&threads[i], NULL, measure, samples + i * rounds), "a thread");
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);

    for (long i = 0; i < count * rounds; i++)
        printf("%.3f %.3f %.3f\n", samples[i].arm[REAL], samples[i].arm[HOOKED], samples[i].clock);
    printf("%ld\n", count * rounds * BATCH * (replaying ? GRAPH_KERNELS : 1));
    free(samples);
    return 0;
}
