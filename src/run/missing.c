/* Implements the markers, which are named RUN.REASON.COMMAND.missing. */
#include "run/missing.h"

#include "base/span.h"
#include "run/folder.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX ".missing"
#define WAITING_FOLDER "/tmp/kprof-missing-%016" PRIx64

enum {
    SHORT_PATH_MAX = 64,
    NAME_LIMIT = 120
};

/* A space becomes +, and other unusual bytes become %XX. */
static void write_name(char name[NAME_MAX + 1], uint64_t run_id, int reason, char *const *argv)
{
    int length = snprintf(name, NAME_MAX, "%08" PRIx32 ".%d.", (uint32_t)run_id, reason);
    for (size_t i = 0; argv && argv[i] && length < NAME_LIMIT; i++) {
        if (i)
            name[length++] = '+';
        const char *at = strchr(argv[i], ' ') ? argv[i] : basename(argv[i]);
        for (; *at && length < NAME_LIMIT; at++) {
            if (is_lower(*at) || is_upper(*at) || is_digit(*at) || strchr("._- ", *at))
                name[length++] = (char)(*at == ' ' ? '+' : *at);
            else
                length += snprintf(name + length, sizeof "%XX", "%%%02x", (unsigned char)*at);
        }
    }
    stpcpy(name + length, SUFFIX);
}

bool missing_parse(const char *file_name, uint64_t run_id, struct missing_process *process)
{
    char *at;
    if (!span_ends_with(span_of(file_name), SUFFIX) || strlen(file_name) > NAME_MAX ||
        strtoul(file_name, &at, 16) != (uint32_t)run_id || *at != '.')
        return false;
    process->reason = (int)strtol(at + 1, &at, 10);
    const char *end = file_name + strlen(file_name) - strlen(SUFFIX);
    if (*at != '.')
        return false;
    char *to = process->command;
    while (++at < end) {
        if (*at == '%') {
            *to++ = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        } else {
            *to++ = (char)(*at == '+' ? ' ' : *at);
        }
    }
    *to = '\0';
    return true;
}

__attribute__((noinline)) static bool create_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX &&
           (mknod(path, S_IFREG | 0666, 0) == 0 || errno == EEXIST);
}

void missing_leave(const struct run *run, int reason, char *const *argv, bool may_wait)
{
    char name[NAME_MAX + 1];
    write_name(name, run->id, reason, argv);
    if ((folder_make(run->folder) == 0 && create_in(run->folder, name)) || !may_wait)
        return;
    /* The processes of a run may belong to several users. */
    char folder[SHORT_PATH_MAX];
    snprintf(folder, sizeof folder, WAITING_FOLDER, run->id);
    if (mkdir(folder, 0700) == 0)
        chmod(folder, 0777);
    if (!folder_has_foreign_link(folder))
        create_in(folder, name);
}

static bool collect(const char *name, const void *data)
{
    const struct run *run = data;
    struct missing_process process;
    if (!missing_parse(name, run->id, &process))
        return false;
    if (folder_make(run->folder) == 0)
        create_in(run->folder, name);
    char path[SHORT_PATH_MAX + NAME_MAX];
    snprintf(path, sizeof path, WAITING_FOLDER "/%s", run->id, name);
    unlink(path);
    return false;
}

void missing_collect(const struct run *run)
{
    char folder[SHORT_PATH_MAX];
    struct stat status;
    snprintf(folder, sizeof folder, WAITING_FOLDER, run->id);
    if (lstat(folder, &status) != 0 || !S_ISDIR(status.st_mode))
        return;
    folder_find(folder, collect, run);
    rmdir(folder);
}
