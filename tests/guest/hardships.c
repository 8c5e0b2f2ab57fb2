/* Hosts that leave a guest little room. What they print must not depend on the preload. */
#include "work.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/capability.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Two steps, and between them 2,000 kernels that make a trace of more than 512 KiB. */
static void grow_after(void (*trouble)(void))
{
    work_prepare();
    work_step();
    if (trouble)
        trouble();
    for (int i = 0; i < 2000; i++) {
        char name[256];
        snprintf(name, sizeof name, "kernel_%0200d", i);
        errno = EDOM;
        work_once(name);
        EXPECT(errno, EDOM);
    }
    work_step();
    puts("done");
    exit(7);
}

static void grows(void)
{
    grow_after(NULL);
}

/* Permissions bind root only once it has no capabilities. */
static void drop_capabilities(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct none[2] = {0};
    OK(syscall(SYS_capset, &header, none));
}

static void unprivileged(void)
{
    drop_capabilities();
    grow_after(NULL);
}

static void lock_folder(void)
{
    drop_capabilities();
    OK(chmod("out", 0));
}

static void locks_folder(void)
{
    grow_after(lock_folder);
}

static void forbid_descriptors(void)
{
    OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3}));
}

static void runs_out_of_descriptors(void)
{
    grow_after(forbid_descriptors);
}

static void forbid_growth(void)
{
    OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0}));
}

static void lowers_file_limit(void)
{
    grow_after(forbid_growth);
}

/* The trace moves to "moved.kprof", and its path becomes a second name for the file "mine". */
static void replace_trace(void)
{
    glob_t traces;
    OK(close(creat("mine", 0644)));
    if (glob("out/*.kprof", 0, NULL, &traces) == 0) {
        OK(rename(traces.gl_pathv[0], "moved.kprof"));
        OK(link("mine", traces.gl_pathv[0]));
    }
}

static void replaces_trace(void)
{
    grow_after(replace_trace);
}

static void *launch_named(void *symbol)
{
    work_prepare();
    work_step();
    work_once(symbol);
    return NULL;
}

/* small_stack KIB: a thread with that stack starts CUDA and launches the kernel that standard input
 * names. */
static void small_stack(void)
{
    char *symbol = NULL;
    ASSERT(getline(&symbol, &(size_t){0}, stdin) > 0);
    size_t size = (size_t)number(arguments[0]) << 10;
    size_t least = (size_t)sysconf(_SC_THREAD_STACK_MIN);
    pthread_attr_t attributes;
    pthread_t thread;
    OK(pthread_attr_init(&attributes));
    OK(pthread_attr_setstacksize(&attributes, size > least ? size : least));
    OK(pthread_attr_setguardsize(&attributes, 1 << 20)); /* a large frame cannot step over it */
    OK(pthread_create(&thread, &attributes, launch_named, symbol));
    OK(pthread_join(thread, NULL));
    puts("done");
}

static void *work_while_cancelled(void *finished)
{
    OK(pthread_cancel(pthread_self()));
    work_prepare();
    work_step();
    work_once("once");
    *(int *)finished = 1;
    pthread_testcancel();
    return NULL;
}

/* None of the driver's calls here is a cancellation point, so the thread must get past them all. */
static void cancel_pending(void)
{
    pthread_t thread;
    void *result;
    int finished = 0;
    alarm(60);
    OK(pthread_create(&thread, NULL, work_while_cancelled, &finished));
    OK(pthread_join(thread, &result));
    printf("finished %d, cancelled %d\n", finished, result == PTHREAD_CANCELED);
    ASSERT(finished);
    work_join();
    work_step();
}

static void steps(void)
{
    work_prepare();
    for (int i = 0; i < 3; i++) {
        work_step();
        work_once("once");
    }
    puts("done");
}

MAIN(SCENARIO(grows), SCENARIO(unprivileged), SCENARIO(locks_folder),
     SCENARIO(runs_out_of_descriptors), SCENARIO(lowers_file_limit), SCENARIO(replaces_trace),
     SCENARIO(small_stack), SCENARIO(cancel_pending), SCENARIO(steps))
