/* A library through which Python and C++ programs launch. */
#include "support.h"

#include <pthread.h>
#include <sys/prctl.h>

static CUfunction work;

EXPORTED void helper_load(void)
{
    use_device(0);
    work = load_function("work");
}

EXPORTED void helper_launch(void)
{
    static __thread CUcontext context;
    if (!context)
        context = use_device(0);
    if (!work)
        helper_load();
    OK(try_launch(work, NULL)); /* in the helper */
}

struct task {
    const char *thread_name;
    int launches;
    void (*callback)(void);
};

static void *run_task(void *argument)
{
    const struct task *task = argument;
    prctl(PR_SET_NAME, task->thread_name);
    for (int i = 0; i < task->launches; i++)
        helper_launch();
    if (task->callback)
        task->callback();
    return NULL;
}

/* As PyTorch's autograd engine does, waits while a native thread launches. */
EXPORTED void helper_delegate(const char *thread_name, int launches, void (*callback)(void))
{
    pthread_t thread;
    OK(pthread_create(&thread, NULL, run_task, &(struct task){thread_name, launches, callback}));
    OK(pthread_join(thread, NULL));
}

EXPORTED void helper_launch_at_exit(void)
{
    OK(atexit(helper_launch));
}

/* The driver refuses launches once the process is ending. */
EXPORTED void helper_launch_for_ever(void)
{
    CUcontext context;
    if (cuDevicePrimaryCtxRetain(&context, 0) == CUDA_SUCCESS)
        cuCtxSetCurrent(context);
    for (;;)
        try_launch(work, NULL);
}
