/* Launches that differ in form, shape, stream, thread and device, and ones that the driver refuses.
 */
#include "support.h"

#include <pthread.h>
#include <unistd.h>

static CUcontext context;
static CUfunction work;

static void set_up(void)
{
    context = use_device(0);
    work = load_function("work");
}

static void launch_grid(unsigned blocks)
{
    OK(cuLaunchKernel(work, blocks, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
}

static void old_forms(void)
{
    set_up();
    OK(cuFuncSetBlockShape(work, 8, 1, 1));
    OK(cuLaunch(work));
    OK(cuLaunchGrid(work, 2, 3));
    OK(cuLaunchGridAsync(work, 4, 5, new_stream()));
}

static void multi_device(void)
{
    CUDA_LAUNCH_PARAMS launches[2];
    for (int device = 0; device < 2; device++) {
        use_device(device);
        launches[device] =
            (CUDA_LAUNCH_PARAMS){load_function("work"), 1, 1, 1, 32, 1, 1, 0, new_stream(), NULL};
    }
    OK(cuLaunchCooperativeKernelMultiDevice(launches, 2, 0));
}

static void refused(void)
{
    static long zeros[64];
    set_up();
    launch(work, 1);
    for (int i = 0; i < 2; i++)
        EXPECT(cuLaunchKernel(work, 0, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL),
               CUDA_ERROR_INVALID_VALUE);
    EXPECT(cuLaunchKernel(load_function("too_wide"), 1, 1, 1, 2048, 1, 1, 0, NULL, NULL, NULL),
           CUDA_ERROR_INVALID_VALUE);

    CUmodule module;
    OK(cuModuleLoadData(&module, PTX(ENTRY("unloaded"))));
    CUfunction stale = function_in(module, "unloaded");
    launch(stale, 1);
    OK(cuModuleUnload(module));
    EXPECT(try_launch(stale, NULL), CUDA_ERROR_INVALID_HANDLE);
    EXPECT(try_launch(NULL, NULL), CUDA_ERROR_INVALID_HANDLE);
    EXPECT(try_launch((CUfunction)zeros, NULL), CUDA_ERROR_INVALID_HANDLE);
}

static void null_config(void)
{
    set_up();
    EXPECT(cuLaunchKernelEx(NULL, work, NULL, NULL), CUDA_ERROR_INVALID_VALUE);
    launch(work, 1);
}

static void without_context(void)
{
    OK(cuInit(0));
    EXPECT(try_launch((CUfunction)load_kernel("work"), NULL), CUDA_ERROR_INVALID_CONTEXT);
}

static void streams(void)
{
    set_up();
    launch_on(NULL, work, 1);
    launch_on(CU_STREAM_LEGACY, work, 1);
    launch_on(CU_STREAM_PER_THREAD, work, 3);
    CUstream first = new_stream();
    launch_on(first, work, 4);
    OK(cuStreamDestroy(first));
    CUstream second = new_stream();
    ASSERT(second == first);
    launch_on(second, work, 5);
}

/* One CUkernel serves both devices, so only the context or the stream tells them apart. */
static void devices(void)
{
    CUcontext second = use_device(1);
    CUstream on_second = new_stream();
    CUfunction kernel = (CUfunction)load_kernel("work");
    launch(kernel, 1);
    use_device(0);
    launch(kernel, 10);
    launch_on(on_second, kernel, 100);
    OK(cuCtxPushCurrent(second));
    launch(kernel, 1000);
    OK(cuCtxPopCurrent(NULL));
    launch(kernel, 10000);
}

static void *work_in_thread(void *times)
{
    OK(pthread_setname_np(pthread_self(), "worker"));
    OK(cuCtxSetCurrent(context));
    printf("%d\n", gettid());
    launch(work, *(int *)times);
    return NULL;
}

/* threads ROUNDS THREADS LAUNCHES: prints each thread's id. */
static void threads(void)
{
    pthread_t workers[128];
    int count = number(arguments[1]);
    int times = number(arguments[2]);
    ASSERT(count <= (int)COUNT_OF(workers));
    set_up();
    for (int round = 0; round < number(arguments[0]); round++) {
        for (int i = 0; i < count; i++)
            OK(pthread_create(&workers[i], NULL, work_in_thread, &times));
        for (int i = 0; i < count; i++)
            OK(pthread_join(workers[i], NULL));
    }
}

static void *churn_in_thread(void *name)
{
    OK(cuCtxSetCurrent(context));
    char *ptx = ptx_for(name);
    for (int i = 0; i < 2000; i++) {
        CUmodule module;
        OK(cuModuleLoadData(&module, ptx));
        launch(function_in(module, name), 2);
        OK(cuModuleUnload(module));
    }
    free(ptx);
    return NULL;
}

/* Handles that one thread unloads go straight to another. */
static void threads_trading_handles(void)
{
    static char names[][2] = {"a", "b", "c", "d"};
    pthread_t workers[COUNT_OF(names)];
    context = use_device(0);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        OK(pthread_create(&workers[i], NULL, churn_in_thread, names[i]));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        OK(pthread_join(workers[i], NULL));
}

/* Each differs from the first in one number. The cache's hash gives several of them one place. */
static void close_shapes(void)
{
    use_device(0);
    CUfunction function = load_function("work");
    for (int round = 0; round < 3; round++) {
        for (int larger = 0; larger <= 7; larger++) {
            unsigned n[8] = {1, 1, 1, 1, 1, 1, 1};
            n[larger]++;
            OK(cuLaunchKernel(function, n[0], n[1], n[2], n[3], n[4], n[5], n[6], NULL, NULL,
                              NULL));
        }
    }
}

static void changing_shapes(void)
{
    set_up();
    for (unsigned blocks = 1; blocks <= 100000; blocks++)
        launch_grid(blocks);
}

/* Several kernels take turns, since one alone runs out of counters before the streams fold. */
static void changing_streams(void)
{
    set_up();
    CUfunction turns[] = {work, load_function("b"), load_function("c"), load_function("d")};
    for (int i = 0; i < 50000; i++) {
        CUstream stream = new_stream();
        launch_on(stream, turns[i % COUNT_OF(turns)], 1);
        OK(cuStreamDestroy(stream));
    }
}

static CUfunction functions[64];

static void *vary_everything(void *round)
{
    unsigned first = *(unsigned *)round * 4;
    OK(cuCtxSetCurrent(context));
    for (unsigned shape = first; shape < first + 4; shape++) {
        CUstream stream = new_stream();
        for (size_t i = 0; i < COUNT_OF(functions); i++)
            OK(cuLaunchKernel(functions[i], 1 + shape % 37, 1, 1, 32, 1, 1, 0, stream, NULL, NULL));
        OK(cuStreamDestroy(stream));
    }
    return NULL;
}

/* 64 kernels, from 500 threads, on 2,000 streams, in 37 shapes. */
static void changing_everything(void)
{
    context = use_device(0);
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        char name[16];
        snprintf(name, sizeof name, "kernel_%zu", i);
        functions[i] = load_function(name);
    }
    for (unsigned round = 0; round < 500; round++) {
        pthread_t worker;
        OK(pthread_create(&worker, NULL, vary_everything, &round));
        OK(pthread_join(worker, NULL));
    }
}

/* On the driver from the future, whose cuLaunchKernel takes other arguments. */
static void unknown_variant(void)
{
    CUresult (*successor)(const CUlaunchConfig *, CUfunction);
    __typeof__(cuLaunchKernel) *known;
    set_up();
    OK(cuGetProcAddress("cuLaunchKernel", (void **)&known, 13000, 0, NULL));
    OK(known(work, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
    OK(cuGetProcAddress("cuLaunchKernel", (void **)&successor, 99000, 0, NULL));
    OK(successor(&(CUlaunchConfig){1, 1, 1, 32, 1, 1, .hStream = NULL}, load_function("unseen")));
}

/* Asks the same driver for its newest version of a function that has not changed. */
static void unchanged_variant(void)
{
    __typeof__(cuLaunchKernelEx) *launch_ex;
    set_up();
    OK(cuGetProcAddress("cuLaunchKernelEx", (void **)&launch_ex, 99000, 0, NULL));
    OK(launch_ex(&(CUlaunchConfig){1, 1, 1, 32, 1, 1, .hStream = NULL}, work, NULL, NULL));
}

MAIN(SCENARIO(old_forms), SCENARIO(multi_device), SCENARIO(refused), SCENARIO(null_config),
     SCENARIO(without_context), SCENARIO(streams), SCENARIO(devices), SCENARIO(threads),
     SCENARIO(threads_trading_handles), SCENARIO(close_shapes), SCENARIO(changing_shapes),
     SCENARIO(changing_streams), SCENARIO(changing_everything), SCENARIO(unknown_variant),
     SCENARIO(unchanged_variant))
