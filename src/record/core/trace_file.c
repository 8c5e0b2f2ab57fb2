/* Creates this process's trace file: in the run's folder, or on a local disk until exit. */
#include "record/core/trace_file.h"

#include "record/core/define.h"
#include "record/core/message.h"
#include "run/folder.h"
#include "run/staging.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    NAME_ATTEMPTS = 100000
};

/* These are static since a thread's stack may be small. `staged` is the local path, or empty. */
static char path[PATH_MAX], staged[PATH_MAX];

/* Links `path` to a new local file. If that file fails, `*place` becomes the local folder. */
static int open_staged(size_t folder_length, size_t cap, const char **place)
{
    snprintf(staged + folder_length, PATH_MAX - folder_length, "/%s", basename(path));
    bool is_linked = symlink(staged, path) == 0;
    if (!is_linked && errno != EPERM && errno != ENOTSUP && errno != ENOSYS)
        return errno;
    int error = record_open(staged, cap);
    if (error && is_linked)
        unlink(path);
    else if (!error && !is_linked)
        message("the run's folder allows no symbolic links, so a kill would leave the trace at %s",
                staged);
    if (error && error != EEXIST) {
        unlink(staged);
        staged[folder_length] = '\0';
        *place = staged;
    }
    return error;
}

int trace_file_open(const struct run *run, size_t cap)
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
                                                    : record_open(path, cap);
    if (error)
        message("cannot write a trace in %s: %s; not recording (KPROF_OUT or `kprof run -o` sets "
                "the run's folder)",
                place, folder_error_text(error));
    return error;
}

void trace_file_move_in(void)
{
    int error = staged[0] ? staging_move(staged, path) : 0;
    if (error)
        message("cannot move %s into the run: %s; `kprof collect` on this node tries again", staged,
                strerror(error));
}
