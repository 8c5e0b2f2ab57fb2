#include "probe.h"

#include "commands/commands.h"
#include "figures.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_OUTPUT = 1 << 20,
    MOST_QUOTED = 300,
    STEP_MS = 5,
    STEPS_TO_DIE = 200,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND
};

static const int interruptions[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
static double time_limit;

void probe_set_time_limit(double seconds)
{
    time_limit = seconds;
}

const char *own_command(void)
{
    static char path[PATH_MAX];
    if (!*path && !realpath("/proc/self/exe", path))
        FAIL("cannot find this command: /proc is not mounted");
    return path;
}

sigset_t hold_interruptions(void)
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

static void drop_settings(void)
{
    char **kept = environ;
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, "KPROF_", strlen("KPROF_")) != 0)
            *kept++ = *entry;
    *kept = NULL;
}

static void become(const char *const *command, int output, bool may_record)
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
    drop_settings();
    /* With the preload set for the whole shell, a probe would leave a run behind. */
    if (!may_record)
        setenv("KPROF_DISABLE", "1", 1);
    execvp(command[0], (char *const *)command);
    int error = errno;
    dprintf(STDERR_FILENO, "%s\n", strerror(error));
    _exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static double now_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Leaves it to be reaped, so that its group's number stays ours. */
static bool has_ended(pid_t child, siginfo_t *end)
{
    *end = (siginfo_t){0};
    if (waitid(P_PID, child, end, WEXITED | WNOHANG | WNOWAIT) != 0 || end->si_pid)
        return true;
    usleep(STEP_MS * 1000);
    return false;
}

static char *await(pid_t child, int output, siginfo_t *end)
{
    char *failure = NULL;
    double deadline = now_seconds() + time_limit;
    while (!failure && !has_ended(child, end)) {
        if (now_seconds() > deadline || is_interrupted())
            failure = text_format("did not answer within %g s", time_limit);
        else if (lseek(output, 0, SEEK_CUR) > MOST_OUTPUT)
            failure = text_format("printed without end");
    }
    kill(-child, SIGKILL);
    kill(child, SIGKILL);
    /* One that is stuck inside the driver cannot die. */
    for (int step = 0; step < STEPS_TO_DIE && !has_ended(child, &(siginfo_t){0}); step++)
        continue;
    waitpid(child, NULL, WNOHANG);
    if (failure || (end->si_code == CLD_EXITED && !end->si_status))
        return failure;
    return end->si_code == CLD_EXITED ? text_format("exited with %d", end->si_status)
                                      : text_format("crashed (%s)", strsignal(end->si_status));
}

/* Takes the answer, and gives the last other line, which is mostly the cause of a failure. */
static char *read_output(struct probe *probe, int output)
{
    probe->output = must(calloc(MOST_OUTPUT + 1, 1));
    if (pread(output, probe->output, MOST_OUTPUT, 0) < 0)
        return NULL;
    const char *last = NULL;
    for (const char *line = probe->output; *(line += strspn(line, "\r\n"));) {
        size_t length = strcspn(line, "\r\n");
        json_t *object = *line == '{' ? json_loadb(line, length, 0, NULL) : NULL;
        if (object) {
            json_decref(probe->answer);
            probe->answer = object;
        } else {
            last = line;
        }
        line += length;
    }
    size_t length = last ? strcspn(last, "\r\n") : 0;
    return last ? must(strndup(last, length < MOST_QUOTED ? length : MOST_QUOTED)) : NULL;
}

static struct probe start_and_wait(const char *const *command, bool may_record)
{
    signal(SIGCHLD, SIG_DFL);
    sigset_t mask_before = hold_interruptions();
    int output = memfd_create("probe", MFD_CLOEXEC);
    pid_t child = output < 0 ? -1 : fork();
    if (child < 0)
        FAIL("cannot start %s: %s", command[0], strerror(errno));
    if (child == 0)
        become(command, output, may_record);

    siginfo_t end;
    struct probe probe = {.failure = await(child, output, &end)};
    probe.is_missing = end.si_code == CLD_EXITED && end.si_status == EXIT_NOT_FOUND;
    char *last_line = read_output(&probe, output);
    if (probe.failure && last_line)
        text_join(&probe.failure, ": ", last_line);
    else
        free(last_line);
    close(output);
    sigprocmask(SIG_SETMASK, &mask_before, NULL);
    return probe;
}

struct probe probe_run(const char *const *command)
{
    return start_and_wait(command, false);
}

void probe_need_answer(struct probe *probe)
{
    if (!probe->failure && !probe->answer)
        probe->failure = text_format("gave no answer");
}

struct probe probe_self(bool wants_answer, const char *const *arguments)
{
    size_t count = 0;
    while (arguments[count])
        count++;
    const char **command = must(calloc(count + 2, sizeof(char *)));
    command[0] = own_command();
    memcpy(command + 1, arguments, count * sizeof(char *));
    struct probe probe = start_and_wait(command, count && strcmp(arguments[0], "run") == 0);
    free(command);
    if (wants_answer)
        probe_need_answer(&probe);
    return probe;
}

void probe_free(struct probe *probe)
{
    free(probe->output);
    free(probe->failure);
    json_decref(probe->answer);
}
