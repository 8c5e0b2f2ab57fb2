#include "record/core/trace_file.h"

#include "record/core/caller_state.h"
#include "record/core/define.h"
#include "run/folder.h"
#include "run/staging.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    NAME_ATTEMPTS = 100000
};

/* The host's stack may be small. `staged` is empty when the trace is in the run. */
static char path[PATH_MAX], staged[PATH_MAX];

/* If the node is at fault, `*place` becomes its folder. */
static int open_staged(size_t folder_length, size_t cap, const char **place)
{
    snprintf(staged + folder_length, PATH_MAX - folder_length, "/%s", basename(path));
    bool is_linked = symlink(staged, path) == 0;
    if (!is_linked && errno != EPERM && errno != ENOTSUP && errno != ENOSYS)
        return errno;
    int error = definitions_open(staged, cap);
    if (error && is_linked)
        unlink(path);
    else if (!error && !is_linked)
        message("the run's folder takes no link, so a kill would leave the trace at %s", staged);
    if (error && error != EEXIST) {
        unlink(staged);
        staged[folder_length] = '\0';
        *place = staged;
    }
    return error;
}

bool trace_file_open(const struct run *run, size_t cap)
{
    int error = folder_make(run->folder);
    if (error || !staging_choose(run->folder, staged))
        staged[0] = '\0';
    size_t staging = strlen(staged);
    const char *place = run->folder[0] ? run->folder : "the working folder";
    for (unsigned attempt = 0; attempt ? error == EEXIST && attempt < NAME_ATTEMPTS : !error;
         attempt++)
        error = !run_trace_path(run, attempt, path) ? ENAMETOOLONG
                : staging                           ? open_staged(staging, cap, &place)
                                                    : definitions_open(path, cap);
    if (error)
        message("cannot write a trace in %s: %s; not recording", place, folder_error_text(error));
    return !error;
}

void trace_file_move_in(void)
{
    int error = staged[0] ? staging_move(staged, path) : 0;
    if (error)
        last_message("cannot move %s into the run: %s; `kprof collect` on this node tries again",
                     staged, strerror(error));
}
