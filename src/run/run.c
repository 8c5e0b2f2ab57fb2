#include "run/run.h"

#include "base/descriptor.h"
#include "base/index.h"
#include "run/folder.h"
#include "run/settings.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#define TRACE_NAME_END "-%08" PRIx32 TRACE_SUFFIX

enum {
    NAME_SIZE = 128
};

static const char *asked_folder(void)
{
    long unused;
    const char *text = setting_text(SETTING_OUT);
    return setting_parse(SETTING_OUT, text, &unused) ? text : NULL;
}

static uint64_t asked_folder_digest(void)
{
    const char *asked = asked_folder();
    return asked ? digest_of_text(asked).high : 0;
}

static void make_file_name(char *name)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    while (*(name += strspn(name, allowed)))
        *name = '_';
}

/* torchrun's own process starts the run on each node, and only its arguments say of which job. */
static const char *rendezvous_id(char **argv)
{
    static const char *const flags[] = {"--rdzv-id", "--rdzv_id"};
    for (; argv && *argv; argv++) {
        for (size_t i = 0; i < sizeof flags / sizeof *flags; i++) {
            size_t length = strlen(flags[i]);
            if (strncmp(*argv, flags[i], length) == 0 && strchr("=", (*argv)[length]))
                return (*argv)[length] ? *argv + length + 1 : argv[1];
        }
    }
    return variable_text("PET_RDZV_ID");
}

/* MPICH's mpirun puts no name of the job in the environment. But PMI_FD leads to its proxy on this
 * node, whose arguments say where mpirun itself listens. */
static const char *hydra_address(void)
{
    static const char flag[] = "--control-port";
    static char arguments[PATH_MAX];
    const char *number = variable_text("PMI_FD");
    struct ucred proxy;
    socklen_t size = sizeof proxy;
    if (!number ||
        getsockopt((int)strtol(number, NULL, 10), SOL_SOCKET, SO_PEERCRED, &proxy, &size) != 0)
        return NULL;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/cmdline", proxy.pid);
    int fd = descriptor_open(path, O_RDONLY);
    if (fd < 0)
        return NULL;
    ssize_t length = read(fd, arguments, sizeof arguments - 1);
    close(fd);
    const char *found = length > 0 ? memmem(arguments, (size_t)length, flag, sizeof flag) : NULL;
    return found ? found + sizeof flag : NULL;
}

/* The name that all ranks of a job agree on, if this process is one. */
static bool job_name(char name[NAME_SIZE], char **argv)
{
    const char *slurm_job = variable_text("SLURM_JOB_ID");
    const char *slurm_step = variable_text("SLURM_STEP_ID");
    const char *pmix = variable_text("PMIX_NAMESPACE");
    const char *hydra = hydra_address();
    const char *torchrun = variable_text("TORCHELASTIC_RUN_ID") ?: rendezvous_id(argv);
    /* With no id, the workers of one torchrun still share its folder for logs. */
    const char *log = variable_text("TORCHELASTIC_ERROR_FILE");
    const char *attempt = log ? strstr(log, "/attempt_") : NULL;

    /* Slurm numbers batch, extern and interactive steps from the top: those, and steps of one task,
     * may be shells, in which each command is a run of its own. mpirun's step holds one namespace
     * for all its nodes. */
    const char *tasks = variable_text("SLURM_STEP_NUM_TASKS");
    if (tasks && strcmp(tasks, "1") == 0) {
        slurm_step = NULL;
        if (pmix && strncmp(pmix, "slurm.", strlen("slurm.")) == 0)
            pmix = NULL;
    }
    if (pmix)
        snprintf(name, NAME_SIZE, "pmix-%s", pmix);
    else if (hydra)
        snprintf(name, NAME_SIZE, "mpich-%s", hydra);
    else if (slurm_job && slurm_step && strtoul(slurm_step, NULL, 10) < 0xfffffff0U)
        snprintf(name, NAME_SIZE, "slurm-%s.%s", slurm_job, slurm_step);
    else if (torchrun && strcmp(torchrun, "none") != 0)
        snprintf(name, NAME_SIZE, "torchrun-%s", torchrun);
    else if (attempt)
        snprintf(name, NAME_SIZE, "torchrun-%016" PRIx64,
                 digest_of(log, (size_t)(attempt - log), 0).high);
    else
        return false;
    make_file_name(name);
    return true;
}

/* Gives the end. Not printf, which every process would have to page in as it starts.
 */
static char *put_number(char *text, uint64_t number, unsigned base, size_t digits, char after)
{
    for (size_t i = digits; i-- > 0; number /= base)
        text[i] = "0123456789abcdef"[number % base];
    text[digits] = after;
    return text + digits + 1;
}

static void new_name(struct run *run, char name[NAME_SIZE])
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const void *entropy = (const void *)getauxval(AT_RANDOM);
    run->id = digest_of(entropy, entropy ? 16 : 0, (uint64_t)now.tv_nsec).high;

    /* UTC, worked out by hand: gmtime would read the time zone before the host has set it. */
    long days = now.tv_sec / 86400;
    long second = now.tv_sec % 86400;
    int year = 1970;
    int month = 0;
    for (;; month = (month + 1) % 12, year += month == 0) {
        static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
        bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        int length = lengths[month] + (month == 1 && leap);
        if (days < length)
            break;
        days -= length;
    }
    name = put_number(name, year * 10000L + (month + 1) * 100L + days + 1, 10, 8, '-');
    name =
        put_number(name, second / 3600 * 10000 + second / 60 % 60 * 100 + second % 60, 10, 6, '-');
    put_number(name, run->id, 16, 8, '\0');
}

static void set_folder(struct run *run, const char *name)
{
    const char *asked = asked_folder();
    size_t length = 0;
    /* guard: absolute-folder */
    if (!asked || *asked != '/') {
        if (!getcwd(run->folder, PATH_MAX / 2 - NAME_SIZE)) {
            run->folder[0] = '\0';
            return;
        }
        length = strlen(run->folder);
        if (length > 1)
            run->folder[length++] = '/';
    }
    /* Each part is shorter than half of the room. */
    char *end = run->folder + length;
    stpcpy(asked ? end : stpcpy(end, RUN_PARENT_FOLDER "/"), asked ? asked : name);
}

void run_start(struct run *run, char **argv)
{
    char name[NAME_SIZE];
    run->herald = getpid();
    run->cold = false;
    run->asked_for = asked_folder_digest();
    new_name(run, name);
    run->start_id = run->id;
    if (job_name(name, argv)) {
        run->id = digest_of_text(name).high;
        if (run_rank() > 0)
            run->herald = 0;
    }
    set_folder(run, name);
}

bool run_inherit(struct run *run)
{
    const char *text = variable_text(RUN_VARIABLE);
    if (!text)
        return false;
    uint64_t fields[5];
    for (size_t i = 0; i < 5; i++) {
        char *end;
        fields[i] = strtoull(text, &end, 16);
        if (*end != ':')
            return false;
        text = end + 1;
    }
    /* Without KPROF_OUT of its own, a child stays in its parent's run. */
    if (*text != '/' || strlen(text) >= PATH_MAX ||
        (asked_folder() && fields[2] != asked_folder_digest()))
        return false;
    run->id = fields[0];
    run->herald = (pid_t)fields[1];
    run->asked_for = fields[2];
    run->cold = fields[3];
    run->start_id = fields[4];
    stpcpy(run->folder, text);
    return true;
}

void run_describe(const struct run *run, char text[RUN_TEXT_MAX])
{
    const uint64_t fields[] = {run->id, (uint32_t)run->herald, run->asked_for, run->cold,
                               run->start_id};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        text = put_number(text, fields[i], 16, 16, ':');
    stpcpy(text, run->folder);
}

bool run_trace_path(const struct run *run, unsigned attempt, char path[PATH_MAX])
{
    struct utsname system = {0};
    uname(&system);
    make_file_name(system.nodename);
    char again[16] = "";
    if (attempt)
        snprintf(again, sizeof again, ".%u", attempt);
    return snprintf(path, PATH_MAX, "%s/%s-%d%s" TRACE_NAME_END, run->folder, system.nodename,
                    getpid(), again, (uint32_t)run->id) < PATH_MAX;
}

bool run_owns(const struct run *run, const char *file_name)
{
    char end[32];
    size_t end_length = (size_t)snprintf(end, sizeof end, TRACE_NAME_END, (uint32_t)run->id);
    size_t length = strlen(file_name);
    return length > end_length && strcmp(file_name + length - end_length, end) == 0;
}

static bool is_own_trace(const char *file_name, const void *run)
{
    return run_owns(run, file_name);
}

bool run_has_trace(const struct run *run)
{
    return folder_find(run->folder, is_own_trace, run);
}

int run_rank(void)
{
    /* Innermost launcher first: torchrun may itself run under srun or mpirun. */
    static const char *const names[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                        "SLURM_PROCID"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *text = variable_text(names[i]);
        char *end;
        long rank = text ? strtol(text, &end, 10) : -1;
        if (rank >= 0 && rank <= INT_MAX && !*end)
            return (int)rank;
    }
    return -1;
}
