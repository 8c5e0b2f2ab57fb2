/* Chooses a run's id and folder, and passes them to child processes in the environment. */
#include "run/run.h"

#include "base/descriptor.h"
#include "base/index.h"
#include "base/span.h"
#include "run/folder.h"
#include "run/job.h"
#include "run/settings.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#define TRACE_NAME_END "-%08" PRIx32 TRACE_SUFFIX

enum {
    NAME_SIZE = 128
};

static const char *out_setting(void)
{
    const char *text = setting_text(SETTING_OUT);
    return setting_parse(SETTING_OUT, text, NULL) ? text : NULL;
}

static uint64_t out_setting_digest(void)
{
    const char *asked = out_setting();
    return asked ? digest_of_text(asked).high : 0;
}

static void replace_unsafe_characters(char *name)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    while (*(name += strspn(name, allowed)))
        *name = '_';
}

/* Gives the run a random id, and writes a name such as 20260131-235959-0123abcd. */
static void new_name(struct run *run, char name[NAME_SIZE])
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const void *entropy = (const void *)getauxval(AT_RANDOM);
    run->id = digest_of(entropy, entropy ? 16 : 0, (uint64_t)now.tv_nsec).high;

    /* The UTC date is computed here, since gmtime would read the time zone before the program has
     * set it. */
    long days = now.tv_sec / 86400;
    int second = (int)(now.tv_sec % 86400);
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
    snprintf(name, NAME_SIZE, "%04d%02d%02d-%02d%02d%02d-%08" PRIx32, year, month + 1,
             (int)days + 1, second / 3600, second / 60 % 60, second % 60, (uint32_t)run->id);
}

static void set_folder(struct run *run, const char *name)
{
    const char *asked = out_setting();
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
    /* This fits, since each of the two parts is shorter than PATH_MAX / 2. */
    char *end = run->folder + length;
    stpcpy(asked ? end : stpcpy(end, RUN_PARENT_FOLDER "/"), asked ? asked : name);
}

static void set_command(struct run *run, char **argv)
{
    size_t length = 0;
    run->command[0] = '\0';
    for (; argv && *argv && length < RUN_COMMAND_MAX; argv++)
        length += (size_t)snprintf(run->command + length, RUN_COMMAND_MAX - length, "%s%s",
                                   length ? " " : "", *argv);
    if (length < RUN_COMMAND_MAX)
        return;
    /* The dots must not follow a part of a UTF-8 character. */
    char *end = run->command + RUN_COMMAND_MAX - sizeof "...";
    while (end > run->command && (*end & 0xc0) == 0x80)
        end--;
    stpcpy(end, "...");
}

/* The command is in hexadecimal, since launchers pass variables on through shells. Returns the text
 * after it, or NULL. */
static const char *read_command(struct run *run, const char *text)
{
    size_t length = strspn(text, "0123456789abcdef") / 2;
    if (length >= RUN_COMMAND_MAX || text[2 * length] != ':')
        return NULL;
    for (size_t i = 0; i < length; i++, text += 2)
        run->command[i] = (char)strtoul((const char[]){text[0], text[1], '\0'}, NULL, 16);
    run->command[length] = '\0';
    return text + 1;
}

void run_start(struct run *run, char **argv)
{
    char name[NAME_SIZE];
    run->printer_pid = getpid();
    run->cold = false;
    run->out_digest = out_setting_digest();
    set_command(run, argv);
    new_name(run, name);
    run->start_id = run->id;
    if (job_name(name, sizeof name, argv)) {
        replace_unsafe_characters(name);
        run->id = digest_of_text(name).high;
        struct trace_rank place = job_rank();
        if (place.rank > 0 || job_rank_needs_node_size(place))
            run->printer_pid = 0;
    }
    set_folder(run, name);
}

bool is_hooked_library(const char *path)
{
    const char *name = basename(path);
    return span_is_one_of((struct span){name, strcspn(name, ".")}, "libcuda libnvrtc libnvJitLink");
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
    text = read_command(run, text);
    /* A child stays in its parent's run unless it has set a different KPROF_OUT. */
    if (!text || *text != '/' || strlen(text) >= PATH_MAX ||
        (out_setting() && fields[2] != out_setting_digest()))
        return false;
    run->id = fields[0];
    run->printer_pid = (pid_t)fields[1];
    run->out_digest = fields[2];
    run->cold = fields[3];
    run->start_id = fields[4];
    stpcpy(run->folder, text);
    return true;
}

void run_describe(const struct run *run, char text[RUN_TEXT_MAX])
{
    const char *end = text + RUN_TEXT_MAX;
    text += snprintf(text, RUN_TEXT_MAX, "%" PRIx64 ":%x:%" PRIx64 ":%d:%" PRIx64 ":", run->id,
                     (unsigned)run->printer_pid, run->out_digest, run->cold, run->start_id);
    for (const char *at = run->command; *at; at++)
        text += snprintf(text, (size_t)(end - text), "%02x", (unsigned char)*at);
    snprintf(text, (size_t)(end - text), ":%s", run->folder);
}

bool run_trace_path(const struct run *run, unsigned attempt, char path[PATH_MAX])
{
    struct utsname system = {0};
    uname(&system);
    replace_unsafe_characters(system.nodename);
    char suffix[16] = "";
    if (attempt)
        snprintf(suffix, sizeof suffix, ".%u", attempt);
    return snprintf(path, PATH_MAX, "%s/%s-%d%s" TRACE_NAME_END, run->folder, system.nodename,
                    getpid(), suffix, (uint32_t)run->id) < PATH_MAX;
}

bool run_owns(const struct run *run, const char *file_name)
{
    char end[32];
    snprintf(end, sizeof end, TRACE_NAME_END, (uint32_t)run->id);
    return span_ends_with(span_of(file_name), end);
}

static bool is_own_trace(const char *file_name, const void *run)
{
    return run_owns(run, file_name);
}

bool run_has_trace(const struct run *run)
{
    return folder_find(run->folder, is_own_trace, run);
}

struct fault_search {
    const struct run *run;
    int folder;
    uint64_t *code;
};

static bool has_fault(const char *file_name, const void *data)
{
    const struct fault_search *search = data;
    int fd = run_owns(search->run, file_name)
                 ? openat(search->folder, file_name, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                 : -1;
    if (fd < 0)
        return false;
    bool is_read = pread(fd, search->code, sizeof *search->code,
                         offsetof(struct trace_header, tallies[TRACE_TALLY_FAULT])) > 0;
    close(fd);
    return is_read && *search->code;
}

int run_fault(const struct run *run)
{
    uint64_t code = 0;
    struct fault_search search = {run, descriptor_open(run->folder, O_RDONLY | O_DIRECTORY), &code};
    if (search.folder >= 0) {
        folder_find(run->folder, has_fault, &search);
        close(search.folder);
    }
    return (int)code;
}
