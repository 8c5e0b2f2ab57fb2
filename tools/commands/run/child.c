/* Starts the profiled program, and forwards to it the signals that only `kprof run` received. */
#include "child.h"

#include "run/child_environment.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LISTENER_WAIT_MS = 20
};

/* Every signal is forwarded except those of job control, which must stop us with our group. */
static void forwarded_signals(sigset_t *set)
{
    static const int kept[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
    sigfillset(set);
    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++)
        sigdelset(set, kept[i]);
}

/* A second child in our process group, which only receives signals. If it got the same signal as we
 * did, then a terminal or `timeout` sent it to the whole group. The profiled program has it
 * already, so it must not be forwarded. */
struct listener {
    pid_t pid;
    int socket;
};

/* Consumes a pending signal. Returns false if none arrives within `wait_ms`. */
static bool take_signal(int number, long wait_ms)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    return sigtimedwait(&only, NULL, &(struct timespec){.tv_nsec = wait_ms * 1000000}) == number;
}

static struct listener start_listener(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return (struct listener){-1, -1};
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_NAME, "signal-listener"); /* so that `pkill kprof` does not signal it too */
        close(ends[0]);
        for (unsigned char number; read(ends[1], &number, 1) == 1;)
            send(ends[1], &(bool){take_signal(number, LISTENER_WAIT_MS)}, 1, MSG_NOSIGNAL);
        _exit(0);
    }
    close(ends[1]);
    return (struct listener){pid, ends[0]};
}

static bool was_sent_to_group(struct listener listener, int number)
{
    bool seen = false;
    return send(listener.socket, &(unsigned char){number}, 1, MSG_NOSIGNAL) == 1 &&
           read(listener.socket, &seen, 1) == 1 && seen;
}

static int wait_and_forward(pid_t child, const sigset_t *signals, struct listener listener)
{
    int status = 0;
    for (bool ended = false; !ended;) {
        siginfo_t signal;
        if (sigwaitinfo(signals, &signal) < 0)
            continue;
        if (signal.si_signo == SIGCHLD)
            ended = waitpid(child, &status, WNOHANG) == child;
        else if (was_sent_to_group(listener, signal.si_signo) && getpgid(child) == getpgrp())
            take_signal(signal.si_signo, 0); /* `timeout` sends one to us and one to the group */
        else if (signal.si_code != SI_USER || signal.si_pid != child)
            kill(child, signal.si_signo);
    }
    return status;
}

static void execute(char **argv)
{
    char path[PROGRAM_PATH_MAX];
    bool is_found = program_find(span_of(argv[0]), child_variable(environ, "PATH"), path);
    void *room = alloca(child_environment_size(environ));
    execvpe(argv[0], argv,
            child_environment(is_found ? program_kind_of(path) : PROGRAM_USUAL, environ, room));
}

int child_run(char **argv, pid_t *pid)
{
    sigset_t signals;
    sigset_t mask_before;
    struct sigaction on_child_before;
    forwarded_signals(&signals);
    sigprocmask(SIG_BLOCK, &signals, &mask_before);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child_before);

    struct listener listener = start_listener();
    int failure[2] = {-1, -1}; /* carries exec's errno, or closes when exec works */
    pid_t child = pipe2(failure, O_CLOEXEC) == 0 ? fork() : -1;
    if (child == 0) {
        /* We cannot catch SIGKILL, so the kernel must pass it on to the child. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigaction(SIGCHLD, &on_child_before, NULL);
        sigprocmask(SIG_SETMASK, &mask_before, NULL);
        execute(argv);
        _exit(write(failure[1], &errno, sizeof errno) < 0);
    }
    *pid = child;
    int error = child < 0 ? errno : 0;
    close(failure[1]);
    if (child > 0 && read(failure[0], &error, sizeof error) <= 0)
        error = 0;
    close(failure[0]);
    int status = child > 0 ? wait_and_forward(child, &signals, listener) : -1;
    close(listener.socket);
    if (listener.pid > 0) {
        kill(listener.pid, SIGKILL);
        waitpid(listener.pid, NULL, 0);
    }

    /* A closed pipe must not replace the child's status with our SIGPIPE. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    errno = error;
    return error ? -1 : status;
}

int child_exit_code(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    int number = WTERMSIG(status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    fflush(NULL);
    /* A core dump of this process would overwrite the child's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return 128 + number;
}
