/* merge EXTRA < SYMBOLS: one rank of a job. Each symbol gets a load of its own, as in PyTorch.
 * Kernel N runs in 1 + N % 3 shapes, twice in each, and the first runs EXTRA times more.
 * With FAKE_NCCL set, it then issues collectives, one fewer with EXTRA, and is killed in a sync. */
#include "rig.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    COLLECTIVES = 100,
    KERNELS_PER_SYNC = 333
};

static CUfunction loaded(const char *symbol)
{
    char *ptx;
    rig_require(asprintf(&ptx, ".version 7.0\n.visible .entry %s() { ret; }\n", symbol) > 0,
                "writing the PTX");
    CUlibrary library;
    CUkernel kernel;
    CHECK(cuLibraryLoadData(&library, ptx, NULL, NULL, 0, NULL, NULL, 0));
    CHECK(cuLibraryGetKernel(&kernel, library, symbol));
    free(ptx);
    return (CUfunction)kernel;
}

static void launch(CUfunction function, unsigned blocks, long times)
{
    for (long i = 0; i < times; i++)
        CHECK(cuLaunchKernel(function, blocks, 1, 1, 128, 1, 1, 0, NULL, NULL, NULL));
}

static void hang(const char *nccl, bool skips)
{
    void *library = dlopen(nccl, RTLD_NOW);
    void (*transfer)(const char *, uint64_t, size_t) =
        library ? dlsym(library, "fake_transfer") : NULL;
    rig_require(transfer, "loading the stand-in for NCCL");
    for (int i = skips; i < COLLECTIVES; i++)
        transfer("ncclAllReduce", 7, 4096);
    ualarm(20000, 0);
    CHECK(cuCtxSynchronize());
}

int main(int argc, char **argv)
{
    rig_require(argc == 2, "reading the arguments");
    long extra = strtol(argv[1], NULL, 10);
    rig_enter_context();
    char symbol[4096];
    for (unsigned number = 0; fgets(symbol, sizeof symbol, stdin); number++) {
        symbol[strcspn(symbol, "\n")] = '\0';
        CUfunction function = loaded(symbol);
        for (unsigned shape = 0; shape <= number % 3; shape++)
            launch(function, 1 + number % 50 + 64 * shape, 2);
        launch(function, 1, number ? 0 : extra);
        if (number % KERNELS_PER_SYNC == KERNELS_PER_SYNC / 2)
            CHECK(cuStreamQuery(NULL));
    }
    const char *nccl = getenv("FAKE_NCCL");
    if (nccl)
        hang(nccl, extra);
    return 0;
}
