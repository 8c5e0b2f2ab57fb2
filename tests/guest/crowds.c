/* Hosts with many threads. What they print must not depend on the preload. */
#include "work.h"

#include <dlfcn.h>
#include <kprof.h>
#include <malloc.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <spawn.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CROWD = 4
};

static pthread_t crowd[CROWD];
static pthread_barrier_t under_way;
static bool is_over;

static void start_crowd(void *(*job)(void *))
{
    for (int i = 0; i < CROWD; i++)
        OK(pthread_create(&crowd[i], NULL, job, NULL));
}

static void join_crowd(void)
{
    __atomic_store_n(&is_over, true, __ATOMIC_RELAXED);
    for (int i = 0; i < CROWD; i++)
        OK(pthread_join(crowd[i], NULL));
}

static void *keep_busy(void *unused)
{
    work_join();
    work_step();
    pthread_barrier_wait(&under_way);
    /* The bound keeps the driver's tally small where the main thread is slow to get its turn. */
    for (int i = 0; i < 5000 && !__atomic_load_n(&is_over, __ATOMIC_RELAXED); i++) {
        work_step();
        work_once("busy");
    }
    return unused;
}

/* Only launches, which the driver's tally survives being cut off in. Each has a new shape. */
static void *launch_for_ever(void *unused)
{
    work_join();
    launch(work, 1);
    pthread_barrier_wait(&under_way);
    for (unsigned blocks = 0; !__atomic_load_n(&is_over, __ATOMIC_RELAXED); blocks++)
        OK(cuLaunchKernel(work, 1 + blocks % 100000, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
    return unused;
}

static void start_busy_crowd(void *(*job)(void *))
{
    work_prepare();
    OK(pthread_barrier_init(&under_way, NULL, CROWD + 1));
    start_crowd(job);
    pthread_barrier_wait(&under_way);
}

static void print_status(const char *how, pid_t child)
{
    int status;
    EXPECT(waitpid(child, &status, 0), child);
    ASSERT(WIFEXITED(status));
    dprintf(STDOUT_FILENO, "%s %d\n", how, status);
}

/* forks PROGRAM [ARGUMENT...]: ten children each that launch, that exec and that are spawned. */
static void forks(void)
{
    start_busy_crowd(keep_busy);
    for (int i = 0; i < 10; i++) {
        pid_t launching = fork();
        if (launching == 0) {
            alarm(20);
            launch(work, 1);
            _exit(i);
        }
        pid_t replaced = fork();
        if (replaced == 0)
            _exit(execvp(arguments[0], arguments));
        pid_t spawned;
        OK(posix_spawnp(&spawned, arguments[0], NULL, NULL, arguments, environ));
        print_status("fork", launching);
        print_status("exec", replaced);
        print_status("spawn", spawned);
    }
    join_crowd();
}

/* execs PROGRAM [ARGUMENT...] */
static void execs(void)
{
    start_busy_crowd(launch_for_ever);
    OK(execvp(arguments[0], arguments));
}

static void exits(void)
{
    start_busy_crowd(launch_for_ever);
    _exit(7);
}

static pthread_key_t late_key;

/* Asks for a second turn, which comes after the preload has ended the thread. */
static void launch_late(void *turn)
{
    if (turn == &late_key)
        OK(pthread_setspecific(late_key, &late_key + 1));
    else
        work_step();
}

static void *live_briefly(void *unused)
{
    work_join();
    work_step();
    OK(pthread_setspecific(late_key, &late_key));
    nvtxRangeStartA("never ended");
    return unused;
}

/* short_lived THREADS: leaves the bytes in use on the heap in the file "heap". */
static void short_lived(void)
{
    work_prepare();
    nvtxMarkA("starts this file's NVTX");
    OK(pthread_key_create(&late_key, launch_late));
    for (int i = 0; i < number(arguments[0]); i += CROWD) {
        start_crowd(live_briefly);
        join_crowd();
    }
    FILE *file = fopen("heap", "w");
    ASSERT(file);
    struct mallinfo2 heap = mallinfo2();
    fprintf(file, "%zu\n", heap.uordblks + heap.hblkhd);
    OK(fclose(file));
    puts("done");
}

static void *start_cuda(void *unused)
{
    pthread_barrier_wait(&under_way);
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    __typeof__(cuLaunchKernel) *found = dlsym(driver, "cuLaunchKernel");
    __typeof__(cuLaunchKernel) *asked;
    use_device(0);
    OK(cuGetProcAddress("cuLaunchKernel", (void **)&asked, 12000, 0, NULL));
    CUfunction first = load_function("first");
    OK(found(first, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
    OK(asked(first, 1, 1, 1, 32, 1, 1, 0, new_stream(), NULL, NULL));
    OK(dlclose(driver));
    return unused;
}

/* Every first call, and so the start of the trace, comes from all threads at once. */
static void start_together(void)
{
    OK(pthread_barrier_init(&under_way, NULL, CROWD));
    start_crowd(start_cuda);
    join_crowd();
}

static void steers(void)
{
    start_busy_crowd(keep_busy);
    for (int i = 0; i < 200; i++) {
        kprof_phase(i % 2 ? "odd" : "even");
        kprof_launch_count();
        work_step();
    }
    join_crowd();
}

/* With more threads than pools of cells, the last ones share theirs. */
enum {
    THRONG = 136
};

static void *launch_and_sync(void *unused)
{
    work_join();
    CUstream stream = new_stream();
    launch(work, 1);
    pthread_barrier_wait(&under_way);
    for (int i = 0; i < 200; i++) {
        OK(cuLaunchKernel(work, 1, 1, 1, 32, 1, 1, 0, i % 2 ? stream : NULL, NULL, NULL));
        if (i % 50 == 49)
            OK(cuStreamSynchronize(stream));
    }
    return unused;
}

/* The main thread captures graphs meanwhile. */
static void throng(void)
{
    pthread_t threads[THRONG];
    work_prepare();
    CUstream stream = new_stream();
    OK(pthread_barrier_init(&under_way, NULL, THRONG + 1));
    for (int i = 0; i < THRONG; i++)
        OK(pthread_create(&threads[i], NULL, launch_and_sync, NULL));
    pthread_barrier_wait(&under_way);
    for (int i = 0; i < THRONG; i++) {
        CUgraph graph;
        size_t nodes;
        OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
        OK(cuLaunchKernel(work, 1, 1, 1, 32, 1, 1, 0, stream, NULL, NULL));
        OK(cuStreamEndCapture(stream, &graph));
        OK(cuGraphGetNodes(graph, NULL, &nodes));
        ASSERT(nodes == 1);
        OK(cuGraphDestroy(graph));
        OK(pthread_join(threads[i], NULL));
    }
    OK(cuCtxSynchronize());
}

MAIN(SCENARIO(throng), SCENARIO(forks), SCENARIO(execs), SCENARIO(exits), SCENARIO(short_lived),
     SCENARIO(start_together), SCENARIO(steers))
