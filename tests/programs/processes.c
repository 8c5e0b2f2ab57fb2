/* The ways in which a process ends, forks and treats what is ours. */
#include "support.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static CUcontext context;

static CUfunction start(const char *name, int times)
{
    context = use_device(0);
    CUfunction function = load_function(name);
    launch(function, times);
    return function;
}

static void wait_for(pid_t child)
{
    int status;
    EXPECT(waitpid(child, &status, 0), child);
    OK(status);
}

/* ends HOW: 1,000 launches and 10 more in graphs, then that end. */
static void ends(void)
{
    CUgraph graph;
    CUgraphNode node;
    CUgraphExec exec;
    CUDA_KERNEL_NODE_PARAMS params = {start("work", 1000), 1, 1, 1, 32, 1, 1, .sharedMemBytes = 0};
    OK(cuGraphCreate(&graph, 0));
    OK(cuGraphAddKernelNode(&node, graph, NULL, 0, &params));
    OK(cuGraphInstantiate(&exec, graph, 0));
    for (int i = 0; i < 10; i++)
        OK(cuGraphLaunch(exec, NULL));

    const char *how = arguments[0];
    OK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}));
    if (strcmp(how, "kill") == 0)
        raise(SIGKILL);
    if (strcmp(how, "abort") == 0)
        abort();
    if (strcmp(how, "segfault") == 0)
        try_launch((CUfunction)0x1230, NULL); /* the driver reads through a wild handle */
    if (strcmp(how, "_exit") == 0)
        _exit(7);
    if (strcmp(how, "_Exit") == 0)
        _Exit(7);
    if (strcmp(how, "quick_exit") == 0)
        quick_exit(7);
    exit(7);
}

/* Says when it has launched, and launches again once standard input ends. */
static void waits(void)
{
    CUfunction work = start("work", 5);
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    launch(work, 2);
}

/* Like a pool of Python workers: the parent never uses CUDA, and the children leave by _exit. */
static void workers(void)
{
    for (int i = 1; i <= 3; i++) {
        pid_t child = fork();
        if (child == 0) {
            start("work", i);
            _exit(0);
        }
        wait_for(child);
    }
}

/* forks COUNT: the child launches the parent's kernel that often. */
static void forks(void)
{
    CUfunction work = start("work", 100);
    pid_t child = fork();
    if (child == 0) {
        launch(work, number(arguments[0]));
        exit(0);
    }
    wait_for(child);
    launch(work, 10);
}

static void *load_and_launch(void *unused)
{
    OK(cuCtxSetCurrent(context));
    for (int i = 0; i < 20000; i++)
        launch(load_function("busy"), 1);
    return unused;
}

/* Forks while another thread is likely to hold our lock. */
static void forks_while_busy(void)
{
    pthread_t thread;
    CUfunction work = start("work", 1);
    OK(pthread_create(&thread, NULL, load_and_launch, NULL));
    for (int i = 0; i < 20; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(try_launch(work, NULL));
        wait_for(child);
    }
    OK(pthread_join(thread, NULL));
}

/* A vfork child's _exit runs in the parent's memory, and must not mark the parent as ended. */
static void vforks_then_dies(void)
{
    start("work", 1);
    pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (child == 0)
        _exit(0);
    wait_for(child);
    raise(SIGKILL);
}

/* execs PROGRAM [ARGUMENT...] */
static void execs(void)
{
    start("before_exec", 3);
    OK(execv(arguments[0], arguments));
}

static void grow_trace(void)
{
    for (int i = 0; i < 5000; i++) {
        char name[256];
        snprintf(name, sizeof name, "kernel_%0200d", i);
        launch(load_function(name), 1);
    }
}

/* Closes every descriptor above the standard three and opens a file of its own on each. */
static void takes_descriptors(void)
{
    start("work", 1);
    int mine = open("mine", O_RDWR | O_CREAT, 0644);
    struct rlimit limit;
    OK(getrlimit(RLIMIT_NOFILE, &limit));
    int end = limit.rlim_cur < 4096 ? (int)limit.rlim_cur : 4096;
    for (int fd = 3; fd < end; fd++)
        if (fd != mine && (fd < 16 || fcntl(fd, F_GETFD) >= 0))
            EXPECT(dup2(mine, fd), fd);
    grow_trace();
    for (int fd = 3; fd < 16; fd++)
        OK(close(fd));
}

static void closes_descriptors(void)
{
    start("work", 1);
    for (int fd = 0; fd < 4096; fd++)
        close(fd);
    grow_trace();
}

static void lists_descriptors(void)
{
    start("work", 1);
    grow_trace();
    for (int fd = 0; fd < 4096; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            printf("%d\n", fd);
}

static void changes_folder(void)
{
    OK(chdir(arguments[0]));
    start("work", 1);
    OK(chdir(".."));
    grow_trace();
}

/* file_limit BYTES: what a full disk does to us, with SIGXFSZ on top. */
static void file_limit(void)
{
    rlim_t bytes = number(arguments[0]);
    OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, bytes}));
    start("work", 1);
    grow_trace();
}

static void leaves_no_mark(void)
{
    struct sigaction before[NSIG] = {0};
    sigset_t mask;
    for (int signal = 1; signal < NSIG; signal++)
        sigaction(signal, NULL, &before[signal]);
    CUfunction work = start("work", 0);
    errno = EDOM;
    launch(work, 2);
    EXPECT(errno, EDOM);
    OK(sigprocmask(SIG_BLOCK, NULL, &mask));
    for (int signal = 1; signal < SIGSYS; signal++) {
        struct sigaction after;
        OK(sigaction(signal, NULL, &after));
        ASSERT(after.sa_handler == before[signal].sa_handler);
        printf("%d %d %d\n", signal, after.sa_handler == SIG_DFL, sigismember(&mask, signal));
    }
}

static void finds_no_device(void)
{
    EXPECT(cuInit(0), CUDA_ERROR_NO_DEVICE);
}

MAIN(SCENARIO(ends), SCENARIO(waits), SCENARIO(workers), SCENARIO(forks),
     SCENARIO(forks_while_busy), SCENARIO(vforks_then_dies), SCENARIO(execs),
     SCENARIO(takes_descriptors), SCENARIO(closes_descriptors), SCENARIO(lists_descriptors),
     SCENARIO(changes_folder), SCENARIO(file_limit), SCENARIO(leaves_no_mark),
     SCENARIO(finds_no_device))
