/* routes ROUTE legacy|per-thread: every form of launch, by one way of finding the driver's
 * functions. */
#include "support.h"

#include <dlfcn.h>
#include <stdbool.h>

extern __typeof__(cuLaunchKernel) cuLaunchKernel_ptsz;
extern __typeof__(cuLaunchKernelEx) cuLaunchKernelEx_ptsz;
extern __typeof__(cuLaunchCooperativeKernel) cuLaunchCooperativeKernel_ptsz;
extern __typeof__(cuGraphLaunch) cuGraphLaunch_ptsz;

static const char *route;
static bool per_thread;

static void *find(const char *name, void *linked, void *linked_per_thread)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    cuuint64_t flags = per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : 0;
    char symbol[64];
    snprintf(symbol, sizeof symbol, "%s%s", name, per_thread ? "_ptsz" : "");

    void *found = NULL;
    if (strcmp(route, "linked") == 0) {
        found = per_thread ? linked_per_thread : linked;
    } else if (strcmp(route, "dlsym") == 0) {
        found = dlsym(driver, symbol);
    } else if (strcmp(route, "dlsym-default") == 0) {
        found = dlsym(RTLD_DEFAULT, symbol);
    } else if (strcmp(route, "dlsym-next") == 0) {
        found = dlsym(RTLD_NEXT, symbol);
    } else if (strcmp(route, "proc-linked") == 0) {
        OK(cuGetProcAddress(name, &found, 12000, flags, NULL));
    } else if (strcmp(route, "proc-v1") == 0) {
        CUresult (*ask)(const char *, void **, int, cuuint64_t) = dlsym(driver, "cuGetProcAddress");
        OK(ask("cuGetProcAddress", (void **)&ask, 11030, 0));
        OK(ask(name, &found, 11080, flags));
    } else if (strcmp(route, "proc-v2") == 0) {
        __typeof__(cuGetProcAddress) *ask = dlsym(driver, "cuGetProcAddress_v2");
        OK(ask("cuGetProcAddress", (void **)&ask, 12000, 0, NULL));
        OK(ask(name, &found, 12000, flags, NULL));
    }
    ASSERT(found);
    return found;
}

#define FIND(name) ((__typeof__(name) *)find(#name, (void *)(name), (void *)name##_ptsz))

static CUgraphExec graph_of(CUfunction function)
{
    CUgraph graph;
    CUgraphNode node;
    CUgraphExec exec;
    CUDA_KERNEL_NODE_PARAMS params = {function, 7, 1, 1, 8, 1, 1, .sharedMemBytes = 0};
    OK(cuGraphCreate(&graph, 0));
    OK(cuGraphAddKernelNode(&node, graph, NULL, 0, &params));
    OK(cuGraphInstantiate(&exec, graph, 0));
    return exec;
}

int main(int argc, char **argv)
{
    EXPECT(argc, 3);
    route = argv[1];
    per_thread = strcmp(argv[2], "per-thread") == 0;
    use_device(0);

    CUfunction plain = load_function("plain");
    CUfunction ex = (CUfunction)load_kernel("ex");
    CUfunction cooperative = load_function("cooperative");
    CUgraphExec graph = graph_of(load_function("replayed"));
    CUlaunchConfig config = {3, 1, 1, 64, 2, 1, .sharedMemBytes = 512};

    OK(FIND(cuLaunchKernel)(plain, 4, 2, 1, 256, 1, 1, 0, NULL, NULL, NULL));
    for (int i = 0; i < 2; i++)
        OK(FIND(cuLaunchKernelEx)(&config, ex, NULL, NULL));
    for (int i = 0; i < 3; i++)
        OK(FIND(cuLaunchCooperativeKernel)(cooperative, 2, 3, 4, 5, 6, 7, 8, NULL, NULL));
    for (int i = 0; i < 4; i++)
        OK(FIND(cuGraphLaunch)(graph, NULL));
    return 0;
}
