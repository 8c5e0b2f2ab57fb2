/* Records where the driver will write this process's GPU core dump, or why it will write none. */
#include "record/cuda/core_dumps.h"

#include "record/core/define.h"
#include "record/core/dump_variables.h"
#include "record/core/process.h"
#include "run/folder.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#define DRIVER_DEFAULT_FILE "core_%t_%h_%p.nvcudmp"

static char path[PATH_MAX]; /* The calling thread's stack may be small. */

/* Writes the absolute path that the driver makes of `pattern`. Its %t stays, as the time of the
 * fault is not known yet. */
static bool expand(const char *pattern)
{
    struct utsname system = {0};
    uname(&system);
    size_t length = 0;
    if (*pattern != '/') {
        if (!getcwd(path, sizeof path))
            return false;
        length = strlen(path);
        path[length++] = '/';
    }
    for (const char *at = pattern; *at && length < sizeof path; at++) {
        char *end = path + length;
        size_t room = sizeof path - length;
        bool is_pid = at[0] == '%' && at[1] == 'p';
        bool is_host = at[0] == '%' && at[1] == 'h';
        length += (size_t)(is_pid    ? snprintf(end, room, "%d", getpid())
                           : is_host ? snprintf(end, room, "%s", system.nodename)
                                     : snprintf(end, room, "%c", *at));
        at += is_pid || is_host;
    }
    return length < sizeof path;
}

/* Returns why no dump will reach the run's folder, or NULL. */
static const char *prepare_folder(const struct dump_plan *plan)
{
    if (*plan->link && ((symlink(plan->folder, plan->link) != 0 && errno != EEXIST) ||
                        folder_has_foreign_link(plan->link)))
        return "the driver cannot take the path of the run's folder, and a link in /tmp failed";
    /* A forked child, or a late rank, reaches a limit after the driver has read its variables. */
    const char *limit = dump_limit_reached();
    return limit && symlink("/dev/null", path) == 0 ? limit : NULL;
}

void core_dumps_start(void)
{
    const struct dump_plan *plan = dump_plan();
    /* The program may have changed the variables since the constructor. */
    const char *enable = variable_text(DUMP_ENABLE_VARIABLE);
    const char *pattern = variable_text(DUMP_FILE_VARIABLE) ?: DRIVER_DEFAULT_FILE;
    bool is_ours = plan->file && strcmp(pattern, plan->file) == 0;
    const char *reason = NULL;
    if (!enable || strcmp(enable, "1") != 0)
        reason = plan->refusal ?: DUMP_ENABLE_VARIABLE " was not 1 when CUDA started";
    else if (*pattern == '|')
        reason = DUMP_FILE_VARIABLE " sends it to a command";
    else if (!expand(pattern))
        reason = "its path is too long";
    else if (is_ours)
        reason = prepare_folder(plan);

    if (reason && !process_setting(SETTING_CORE))
        return;
    struct trace_core_dump record = {.path =
                                         reason ? 0 : define_text(is_ours ? basename(path) : path),
                                     .reason = define_text(reason)};
    append(TRACE_CORE_DUMP, &record, sizeof record);
}
