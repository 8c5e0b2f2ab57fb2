/* Starts a probe, limits its time and output, and reads its answer. */
#include "probe.h"

#include "base/clock.h"
#include "base/span.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    OUTPUT_MAX = 1 << 20,
    QUOTED_MAX = 300,
    POLL_MS = 5,
    POLLS_AFTER_KILL = 200
};

static const int interruptions[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
static double time_limit;
static VECTOR(struct probe *) probes;

void probe_set_time_limit(double seconds)
{
    time_limit = seconds;
}

sigset_t block_interruptions(void)
{
    sigset_t held;
    sigset_t before;
    sigemptyset(&held);
    for (size_t i = 0; i < sizeof interruptions / sizeof *interruptions; i++) {
        struct sigaction action;
        if (sigaction(interruptions[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&held, interruptions[i]);
    }
    sigprocmask(SIG_BLOCK, &held, &before);
    return before;
}

static bool is_interrupted(void)
{
    sigset_t pending;
    sigpending(&pending);
    for (size_t i = 0; i < sizeof interruptions / sizeof *interruptions; i++)
        if (sigismember(&pending, interruptions[i]))
            return true;
    return false;
}

static void unset_kprof_variables(void)
{
    char **kept = environ;
    for (char **entry = environ; *entry; entry++)
        if (!string_starts_with(*entry, "KPROF_"))
            *kept++ = *entry;
    *kept = NULL;
}

static void exec_probe(const char *const *command, int output)
{
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    unset_kprof_variables();
    /* If the user's shell exports LD_PRELOAD, a probe would otherwise leave a run folder behind. */
    if (command[0] != own_command() || strcmp(command[1], "run") != 0)
        setenv("KPROF_DISABLE", "1", 1);
    execvp(command[0], (char *const *)command);
    int error = errno;
    dprintf(STDERR_FILENO, "%s\n", strerror(error));
    _exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

/* Checks without reaping the child, so that the id of its process group cannot be reused before we
 * kill the group. Sleeps briefly if the child still runs. */
static bool has_ended(pid_t child, siginfo_t *end)
{
    *end = (siginfo_t){0};
    if (waitid(P_PID, child, end, WEXITED | WNOHANG | WNOWAIT) != 0 || end->si_pid)
        return true;
    usleep(POLL_MS * 1000);
    return false;
}

/* Waits for the child, then kills its process group. Returns the malloc'd failure, or NULL. */
static char *wait_for_probe(pid_t child, int output, siginfo_t *end)
{
    char *failure = NULL;
    uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + (uint64_t)(time_limit * 1e9);
    while (!failure && !has_ended(child, end)) {
        if (clock_ns(CLOCK_MONOTONIC) > deadline || is_interrupted())
            failure = text_format("did not answer within %g s", time_limit);
        else if (lseek(output, 0, SEEK_CUR) > OUTPUT_MAX)
            failure = text_format("printed too much output");
    }
    kill(-child, SIGKILL);
    kill(child, SIGKILL);
    /* The wait is limited, since a process that is stuck inside the driver cannot be killed. */
    for (int poll = 0; poll < POLLS_AFTER_KILL && !has_ended(child, &(siginfo_t){0}); poll++)
        continue;
    waitpid(child, NULL, WNOHANG);
    if (failure || (end->si_code == CLD_EXITED && !end->si_status))
        return failure;
    return end->si_code == CLD_EXITED ? text_format("exited with %d", end->si_status)
                                      : text_format("crashed (%s)", strsignal(end->si_status));
}

/* Stores the output and the answer. The last line that is not JSON is added to a failure, since it
 * usually says why the probe failed. */
static void read_output(struct probe *probe, int output)
{
    probe->output = must(calloc(OUTPUT_MAX + 1, 1));
    if (pread(output, probe->output, OUTPUT_MAX, 0) < 0)
        return;
    struct span last = {0};
    for (const char *line = probe->output; *(line += strspn(line, "\r\n"));) {
        size_t length = strcspn(line, "\r\n");
        json_t *object = *line == '{' ? json_loadb(line, length, 0, NULL) : NULL;
        if (object) {
            json_decref(probe->answer);
            probe->answer = object;
        } else {
            last = (struct span){line, length < QUOTED_MAX ? length : QUOTED_MAX};
        }
        line += length;
    }
    if (probe->failure && last.length)
        text_append(&probe->failure, ": ", "%.*s", (int)last.length, last.start);
}

struct probe *probe_run(const char *const *command)
{
    signal(SIGCHLD, SIG_DFL);
    sigset_t mask_before = block_interruptions();
    int output = memfd_create("probe", MFD_CLOEXEC);
    pid_t child = output < 0 ? -1 : fork();
    if (child < 0)
        FAIL("cannot start %s: %s", command[0], strerror(errno));
    if (child == 0)
        exec_probe(command, output);

    siginfo_t end;
    struct probe *probe = *APPEND(&probes) = NEW(struct probe);
    probe->failure = wait_for_probe(child, output, &end);
    probe->is_missing = end.si_code == CLD_EXITED && end.si_status == EXIT_NOT_FOUND;
    read_output(probe, output);
    close(output);
    sigprocmask(SIG_SETMASK, &mask_before, NULL);
    return probe;
}

struct probe *probe_require_answer(struct probe *probe)
{
    if (!probe->failure && !probe->answer)
        probe->failure = text_format("gave no answer");
    return probe;
}

void probes_free(void)
{
    vector_each(probe, &probes) {
        free((*probe)->output);
        free((*probe)->failure);
        json_decref((*probe)->answer);
        free(*probe);
    }
    free(probes.items);
}
