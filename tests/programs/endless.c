/* Does what servers do without end: reloads code, replaces streams, and runs out of resources. */
#include "support.h"

#include <fcntl.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

static void use_once(const char *ptx, const char *name)
{
    CUmodule module;
    OK(cuModuleLoadData(&module, ptx));
    launch(function_in(module, name), 1);
    OK(cuModuleUnload(module));
}

/* reloads COUNT */
static void reloads(void)
{
    char *ptx = ptx_for("work");
    CUmodule module;
    use_device(0);
    for (int i = 0; i < number(arguments[0]); i++) {
        use_once(ptx, "work");
        if (i % 10 == 0)
            EXPECT(cuModuleLoadData(&module, "x"), CUDA_ERROR_INVALID_IMAGE);
    }
}

/* new_images COUNT: each image is loaded once. Then one more is loaded 1,000 times among others. */
static void new_images(void)
{
    char *frequent = ptx_for("frequent");
    int count = number(arguments[0]);
    use_device(0);
    for (int i = 0; i < count; i++) {
        char ptx[512];
        snprintf(ptx, sizeof ptx, PTX(ENTRY("work") "// %d\n"), i);
        use_once(ptx, "work");
        if (i >= count - 1000)
            use_once(frequent, "frequent");
    }
}

/* One image is loaded in each of 3,000 ranges, whose names have no digits. */
static void many_places(void)
{
    char *ptx = ptx_for("work");
    use_device(0);
    for (int i = 0; i < 3000; i++) {
        nvtxRangePushA((char[]){'g', (char)('g' + i % 15), 0});
        nvtxRangePushA((char[]){'h', (char)('g' + i / 15 % 15), 0});
        nvtxRangePushA((char[]){'i', (char)('g' + i / 225), 0});
        use_once(ptx, "work");
        for (int depth = 0; depth < 3; depth++)
            nvtxRangePop();
    }
}

/* links COUNT */
static void links(void)
{
    char part[] = PTX(ENTRY("linked"));
    use_device(0);
    for (int i = 0; i < number(arguments[0]); i++) {
        CUlinkState state;
        void *image;
        OK(cuLinkCreate(0, NULL, NULL, &state));
        OK(cuLinkAddData(state, CU_JIT_INPUT_PTX, part, sizeof part, "part", 0, NULL, NULL));
        OK(cuLinkComplete(state, &image, NULL));
        use_once(image, "linked");
        OK(cuLinkDestroy(state));
    }
}

static struct {
    CUcontext context;
    CUfunction lasting, passing;
    CUstream stream;
    pthread_barrier_t barrier;
    int steps;
} job;

static void *use_streams(void *unused)
{
    OK(cuCtxSetCurrent(job.context));
    CUstream own = new_stream();
    for (int i = 0; i < job.steps; i++) {
        pthread_barrier_wait(&job.barrier);
        launch_on(job.stream, job.passing, 2);
        pthread_barrier_wait(&job.barrier);
        launch_on(own, job.lasting, 1);
    }
    return unused;
}

/* streams STEPS: at each step, two threads launch on a new stream and one on a lasting stream. */
static void streams(void)
{
    pthread_t thread;
    job.context = use_device(0);
    job.lasting = load_function("lasting");
    job.passing = load_function("passing");
    job.steps = number(arguments[0]);
    OK(pthread_barrier_init(&job.barrier, NULL, 2));
    OK(pthread_create(&thread, NULL, use_streams, NULL));
    for (int i = 0; i < job.steps; i++) {
        job.stream = new_stream();
        launch_on(job.stream, job.passing, 1);
        pthread_barrier_wait(&job.barrier);
        pthread_barrier_wait(&job.barrier);
        OK(cuStreamDestroy(job.stream));
    }
    OK(pthread_join(thread, NULL));
}

static struct rlimit usual_limit;

static void begin_lack(void)
{
    if (strcmp(arguments[0], "disk") == 0) {
        static const char zeros[4096];
        int fd = creat("out/taken", 0600);
        ASSERT(fd >= 0);
        while (write(fd, zeros, sizeof zeros) > 0)
            continue;
        OK(close(fd));
    } else {
        OK(getrlimit(RLIMIT_NOFILE, &usual_limit));
        OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, usual_limit.rlim_max}));
    }
}

static void end_lack(void)
{
    OK(usual_limit.rlim_max ? setrlimit(RLIMIT_NOFILE, &usual_limit) : unlink("out/taken"));
}

/* lacks disk|descriptors: "during" is first launched while the trace cannot grow. */
static void lacks(void)
{
    use_device(0);
    CUfunction before = load_function("before");
    launch(before, 1);
    begin_lack();
    for (int i = 0; i < 1000; i++) {
        char name[256];
        snprintf(name, sizeof name, "kernel_%0200d", i);
        launch(load_function(name), 1);
    }
    CUfunction during = load_function("during");
    launch(during, 5);
    launch(before, 10);
    end_lack();
    launch(during, 100);
    launch(load_function("after"), 7);
}

MAIN(SCENARIO(reloads), SCENARIO(new_images), SCENARIO(many_places), SCENARIO(links),
     SCENARIO(streams), SCENARIO(lacks))
