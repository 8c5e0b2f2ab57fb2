#include "child.h"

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
    WITNESS_WAIT_MS = 20
};

/* All but those of job control, which must stop us as they do the rest of the group. */
static void forwarded_signals(sigset_t *set)
{
    static const int kept[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
    sigfillset(set);
    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++)
        sigdelset(set, kept[i]);
}

/* A process in our group that only collects signals. What reaches it too was sent to the whole
 * group, by a terminal or by `timeout`, and so has reached the child already. */
struct witness {
    pid_t pid;
    int socket;
};

static bool take_signal(int number, long wait_ms)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    return sigtimedwait(&only, NULL, &(struct timespec){.tv_nsec = wait_ms * 1000000}) == number;
}

static struct witness start_witness(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return (struct witness){-1, -1};
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_NAME, "signal-witness"); /* out of the way of `pkill kprof` */
        close(ends[0]);
        for (unsigned char number; read(ends[1], &number, 1) == 1;)
            send(ends[1], &(bool){take_signal(number, WITNESS_WAIT_MS)}, 1, MSG_NOSIGNAL);
        _exit(0);
    }
    close(ends[1]);
    return (struct witness){pid, ends[0]};
}

static bool was_witnessed(struct witness witness, int number)
{
    bool seen = false;
    return send(witness.socket, &(unsigned char){number}, 1, MSG_NOSIGNAL) == 1 &&
           read(witness.socket, &seen, 1) == 1 && seen;
}

static int wait_and_forward(pid_t child, const sigset_t *signals, struct witness witness)
{
    int status = 0;
    for (bool ended = false; !ended;) {
        siginfo_t signal;
        if (sigwaitinfo(signals, &signal) < 0)
            continue;
        if (signal.si_signo == SIGCHLD)
            ended = waitpid(child, &status, WNOHANG) == child;
        else if (was_witnessed(witness, signal.si_signo) && getpgid(child) == getpgrp())
            take_signal(signal.si_signo, 0); /* `timeout` sends one to us and one to the group */
        else if (signal.si_code != SI_USER || signal.si_pid != child)
            kill(child, signal.si_signo);
    }
    return status;
}

int child_run(char **argv)
{
    sigset_t signals;
    sigset_t mask_before;
    struct sigaction on_child_before;
    forwarded_signals(&signals);
    sigprocmask(SIG_BLOCK, &signals, &mask_before);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child_before);

    struct witness witness = start_witness();
    int failure[2] = {-1, -1}; /* carries exec's errno, or closes when exec works */
    pid_t child = pipe2(failure, O_CLOEXEC) == 0 ? fork() : -1;
    if (child == 0) {
        /* SIGKILL cannot be forwarded any other way. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigaction(SIGCHLD, &on_child_before, NULL);
        sigprocmask(SIG_SETMASK, &mask_before, NULL);
        execvp(argv[0], argv);
        _exit(write(failure[1], &errno, sizeof errno) < 0);
    }
    int error = child < 0 ? errno : 0;
    close(failure[1]);
    if (child > 0 && read(failure[0], &error, sizeof error) <= 0)
        error = 0;
    close(failure[0]);
    int status = child > 0 ? wait_and_forward(child, &signals, witness) : -1;
    close(witness.socket);
    if (witness.pid > 0) {
        kill(witness.pid, SIGKILL);
        waitpid(witness.pid, NULL, 0);
    }

    /* A closed pipe must not replace the child's status with our SIGPIPE. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    errno = error;
    return error ? -1 : status;
}

int child_pass_on(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    int number = WTERMSIG(status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    fflush(NULL);
    /* Our core would overwrite the child's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    prctl(PR_SET_DUMPABLE, 0);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return 128 + number;
}
