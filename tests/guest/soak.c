/* soak ROUNDS BATCHES: in each round the main thread and three new ones do so many batches of 1,000
 * launches. After each it prints its resident memory in KiB. tests/bench/soak.py reads that. */
#include "work.h"

#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <unistd.h>

enum {
    NEWCOMERS = 3,
    KERNELS = 8,
    BATCH = 1000
};

static CUfunction kernels[KERNELS];
static int batches;

static void *do_batches(void *unused)
{
    static const char *const ranges[] = {"forward", "backward", "update"};
    work_join();
    CUstream stream = new_stream();
    for (int batch = 0; batch < batches; batch++) {
        nvtxRangePushA(ranges[batch % COUNT_OF(ranges)]);
        for (unsigned i = 0; i < BATCH; i++)
            OK(cuLaunchKernel(kernels[i % KERNELS], 1 + i % 3, 1, 1, 32, 1, 1, 0,
                              batch % 2 ? stream : NULL, NULL, NULL));
        work_step();
        nvtxRangePop();
    }
    OK(cuStreamDestroy(stream));
    return unused;
}

static long resident_kib(void)
{
    char line[128];
    FILE *file = fopen("/proc/self/statm", "r");
    ASSERT(file && fgets(line, sizeof line, file));
    OK(fclose(file));
    return number(strchr(line, ' ')) * (sysconf(_SC_PAGESIZE) / 1024);
}

int main(int argc, char **argv)
{
    EXPECT(argc, 3);
    batches = number(argv[2]);
    work_prepare();
    nvtxMarkA("soaking");
    for (int i = 0; i < KERNELS; i++) {
        char name[16];
        snprintf(name, sizeof name, "kernel_%d", i);
        kernels[i] = load_function(name);
    }
    for (int round = 0; round < number(argv[1]); round++) {
        pthread_t newcomers[NEWCOMERS];
        for (int i = 0; i < NEWCOMERS; i++)
            OK(pthread_create(&newcomers[i], NULL, do_batches, NULL));
        do_batches(NULL);
        for (int i = 0; i < NEWCOMERS; i++)
            OK(pthread_join(newcomers[i], NULL));
        printf("%ld\n", resident_kib());
    }
    return 0;
}
