/* merge EXTRA < SYMBOLS: one rank of a job. Each symbol gets a load of its own, as in PyTorch.
 * Kernel N runs in 1 + N % 3 shapes, twice in each, and the first runs EXTRA times more. */
#include "rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
    }
    return 0;
}
