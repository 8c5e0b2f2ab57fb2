#include "child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void forwarded_signals(sigset_t *set)
{
    static const int signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,  SIGUSR1,
                                  SIGUSR2, SIGALRM, SIGABRT, SIGWINCH, SIGCHLD};
    sigemptyset(set);
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaddset(set, signals[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(set, number);
}

/* The terminal signals the whole group, so the child has those already; all but the hang-up that
 * goes to a session's leader alone. */
static bool needs_forwarding(const siginfo_t *signal, pid_t child)
{
    if (signal->si_code == SI_KERNEL)
        return signal->si_signo == SIGALRM || (signal->si_signo == SIGHUP && getsid(0) == getpid());
    return signal->si_pid != child;
}

static int wait_and_forward(pid_t child, const sigset_t *signals)
{
    for (;;) {
        siginfo_t signal;
        int status;
        if (sigwaitinfo(signals, &signal) < 0)
            continue;
        if (signal.si_signo != SIGCHLD) {
            if (needs_forwarding(&signal, child))
                kill(child, signal.si_signo);
        } else if (waitpid(child, &status, WNOHANG) == child) {
            return status;
        }
    }
}

int child_run(char **argv)
{
    int failure[2]; /* carries exec's errno, or closes when exec works */
    if (pipe2(failure, O_CLOEXEC) != 0)
        return -1;
    sigset_t signals;
    sigset_t mask_before;
    struct sigaction on_child_before;
    forwarded_signals(&signals);
    sigprocmask(SIG_BLOCK, &signals, &mask_before);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child_before);

    pid_t child = fork();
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
    int status = child > 0 ? wait_and_forward(child, &signals) : -1;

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
