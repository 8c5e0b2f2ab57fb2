/* A model server on the stand-in driver. month.py calls it from below Python frames. */
#include "rig.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <time.h>

#define EXPORTED __attribute__((visibility("default")))

enum {
    LAYERS = 64,
    SIZES = 4000,
    GRAPH_KERNELS = 1000,
    KERNELS = 40,
    MOST_GRAPHS = 500
};

static struct entries arms[ARMS];
static CUfunction kernels[KERNELS];
static CUgraphExec graphs[MOST_GRAPHS];
static CUstream stream;
static int graph_count;

static uint64_t next_random(void)
{
    static uint64_t state = 1;
    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}

static void launch(enum arm arm, int kernel, unsigned blocks)
{
    CHECK(arms[arm].launch(kernels[kernel], blocks, 1, 1, 32, 1, 1, 0, stream, NULL, NULL));
}

static long minutes_skipped;

EXPORTED void skip_a_minute(void)
{
    minutes_skipped++;
}

/* month.py preloads this library, so that kprof's history sees a whole month go by. Each reading
 * is just before the end of a second, which makes kprof look again soon. */
EXPORTED int clock_gettime(clockid_t clock, struct timespec *now)
{
    static int (*real)(clockid_t, struct timespec *);
    if (clock == CLOCK_REALTIME) {
        *now = (struct timespec){1700000000 + 60 * minutes_skipped, 999000000};
        return 0;
    }
    if (!real)
        real = dlsym(RTLD_NEXT, "clock_gettime");
    return real(clock, now);
}

EXPORTED void prepare(void)
{
    rig_enter_context();
    rig_find_entries("linked", arms);
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    for (int i = 0; i < KERNELS; i++)
        kernels[i] = rig_empty_kernel(i);
}

/* There is a graph for each batch size, and its grids follow that size. */
EXPORTED void capture_graph(void)
{
    CUgraph graph;
    rig_require(graph_count < MOST_GRAPHS, "adding a graph");
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int node = 0; node < GRAPH_KERNELS; node++)
        launch(HOOKED, node % KERNELS, (1 + graph_count) * (1 + node / KERNELS % 4));
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiate(&graphs[graph_count++], graph, 0));
    CHECK(cuGraphDestroy(graph));
}

EXPORTED void begin_request(void)
{
    char name[64];
    uint64_t high = next_random(), low = next_random();
    snprintf(name, sizeof name, "request %08" PRIx64 "-%04x-%04x-%04x-%012" PRIx64, high >> 32,
             (uint16_t)(high >> 16), (uint16_t)high, (uint16_t)low, low >> 16);
    nvtxRangePushA(name);
}

/* Launches one kernel in each of `count` layers. */
EXPORTED void prefill(int first_layer, int count)
{
    unsigned size = 1 + next_random() % SIZES;
    for (int i = 0; i < count; i++) {
        char name[80];
        snprintf(name, sizeof name, "{'Module': 'model.layers.%d', 'Inputs': [[%u, 4096]]}",
                 (first_layer + i) % LAYERS, size);
        nvtxRangePushA(name);
        launch(HOOKED, i % 4, size);
        nvtxRangePop();
    }
}

EXPORTED void decode_and_end_request(void)
{
    CHECK(cuGraphLaunch(graphs[next_random() % graph_count], stream));
    nvtxRangePop();
}

EXPORTED double time_launches(enum arm arm, int batch)
{
    double start = rig_now_ns();
    for (int i = 0; i < batch; i++)
        launch(arm, KERNELS - 1, 1);
    return (rig_now_ns() - start) / batch;
}
