/* Finds the trace files of the runs or traces that a user names. */
#include "census/load/inputs.h"

#include "trace/reader.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#define CLOCKS_DIFFER_NS 60000000000U /* at most, between a node and its file server */

static bool has_suffix(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return suffix && suffix != name && strcmp(suffix, TRACE_SUFFIX) == 0;
}

static int is_trace_name(const struct dirent *entry)
{
    /* macOS leaves "._" files beside those that it copies. */
    return has_suffix(entry->d_name) && strncmp(entry->d_name, "._", 2) != 0;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static bool list(path_list *paths, const char *folder, int (*wanted)(const struct dirent *))
{
    struct dirent **entries;
    int count = scandir(folder, &entries, wanted, versionsort);
    if (count < 0)
        return false;
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        *APPEND(paths) = text_format("%s%s%s", folder, slash, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return true;
}

static uint64_t last_start_ns(const path_list *traces)
{
    uint64_t last = 0;
    vector_each(trace, traces) {
        uint64_t started_ns = trace_started_ns(*trace);
        last = started_ns > last ? started_ns : last;
    }
    return last;
}

/* The newest run is the one whose last process started last. A folder's own time changes when it
 * is copied, so that time only skips old runs, and is the fallback when no trace can be read.
 * Returns the number of runs. `error` says why one could not be listed. */
static size_t list_newest_run(path_list *traces, const char *parent, int *error)
{
    path_list runs = {0};
    uint64_t newest_ns = 0;
    list(&runs, parent, is_visible);
    for (size_t i = runs.count; i-- > 0;) {
        struct stat status;
        if (stat(runs.items[i], &status) != 0 || !S_ISDIR(status.st_mode))
            continue;
        uint64_t changed_ns = (uint64_t)status.st_ctim.tv_sec * 1000000000 + status.st_ctim.tv_nsec;
        if (changed_ns + CLOCKS_DIFFER_NS < newest_ns)
            continue;
        path_list found = {0};
        if (!list(&found, runs.items[i], is_trace_name))
            *error = errno;
        uint64_t started_ns = last_start_ns(&found) ?: changed_ns;
        if (found.count && started_ns > newest_ns) {
            inputs_free(traces);
            *traces = found;
            newest_ns = started_ns;
        } else {
            inputs_free(&found);
        }
    }
    size_t choices = runs.count;
    inputs_free(&runs);
    return choices;
}

const char *inputs_add(path_list *traces, const char *path, const struct run *only, size_t *choices)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    /* A trace that is a broken link is kept, since the reader has a better message for it. */
    if (!exists && !(has_suffix(path) && lstat(path, &status) == 0))
        return strerror(errno);
    if (!S_ISDIR(status.st_mode)) {
        *APPEND(traces) = must(strdup(path));
        return NULL;
    }

    path_list found = {0};
    if (!list(&found, path, is_trace_name))
        return strerror(errno);
    int error = 0;
    size_t runs = !found.count && !only ? list_newest_run(&found, path, &error) : 0;
    if (!found.count && error)
        return error == EACCES ? "its runs are not yours to read" : strerror(error);
    if (choices)
        *choices = runs;
    size_t before = traces->count;
    vector_each(trace, &found)
        if (!only || run_owns(only, *trace))
            *APPEND(traces) = must(strdup(*trace));
    inputs_free(&found);
    return traces->count > before ? NULL
                                  : "holds no *" TRACE_SUFFIX " trace (a process that never uses "
                                    "CUDA leaves none)";
}

void inputs_free(path_list *traces)
{
    vector_each(path, traces)
        free(*path);
    free(traces->items);
    *traces = (path_list){0};
}
