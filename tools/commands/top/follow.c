/* Finds the traces to watch: those of a run that may not have started, or of the newest run. */
#include "commands/top/follow.h"

#include "base/complain.h"
#include "run/settings.h"

#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* A run makes its folder on first use, so a missing one need not be a mistake. */
static bool may_appear(const char *path)
{
    const char *suffix = strrchr(path, '.');
    char *copy = must(strdup(path));
    bool has_parent = is_folder(dirname(copy));
    free(copy);
    return *path && has_parent && !(suffix && strcmp(suffix, TRACE_SUFFIX) == 0);
}

struct follower follower_start(const char *asked)
{
    const char *usual = setting_text(SETTING_OUT) ? setting_text(SETTING_OUT) : RUN_PARENT_FOLDER;
    const char *path = asked ? asked : usual;
    int error = access(path, R_OK) == 0 ? 0 : errno;
    if (error && (error != ENOENT || (asked && !may_appear(path))))
        FAIL("%s: %s", path, strerror(error));
    return (struct follower){.asked = path};
}

/* Malloc'd; NULL while there is no trace. */
static char *newest_run(const char *asked)
{
    path_list traces = {0};
    if (inputs_add(&traces, asked, NULL, NULL))
        return NULL;
    char *run = must(strdup(is_folder(asked) ? dirname(traces.items[0]) : asked));
    inputs_free(&traces);
    return run;
}

path_list follower_list(struct follower *follower)
{
    path_list traces = {0};
    if (!follower->run)
        follower->run = newest_run(follower->asked);
    if (follower->run)
        inputs_add(&traces, follower->run, NULL, NULL);
    return traces;
}

bool follower_move_on(struct follower *follower)
{
    char *newest = follower->run ? newest_run(follower->asked) : NULL;
    bool is_other = newest && strcmp(newest, follower->run) != 0;
    free(is_other ? follower->run : newest);
    if (is_other)
        follower->run = newest;
    return is_other;
}
