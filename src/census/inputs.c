#include "census/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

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

static bool is_newer(const struct stat *a, const struct stat *b)
{
    return a->st_mtim.tv_sec != b->st_mtim.tv_sec ? a->st_mtim.tv_sec > b->st_mtim.tv_sec
                                                  : a->st_mtim.tv_nsec >= b->st_mtim.tv_nsec;
}

/* A folder's time is that of the last trace created in it. */
static size_t list_newest_run(path_list *traces, const char *parent)
{
    path_list runs = {0};
    struct stat newest = {0};
    list(&runs, parent, is_visible);
    for (size_t i = runs.count; i-- > 0;) {
        struct stat status;
        path_list found = {0};
        if (stat(runs.items[i], &status) == 0 && !(traces->count && is_newer(&newest, &status)) &&
            list(&found, runs.items[i], is_trace_name) && found.count) {
            inputs_free(traces);
            *traces = found;
            newest = status;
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
    /* The reader explains a trace's dangling link. */
    if (!exists && !(has_suffix(path) && lstat(path, &status) == 0))
        return strerror(errno);
    if (!S_ISDIR(status.st_mode)) {
        *APPEND(traces) = must(strdup(path));
        return NULL;
    }

    path_list found = {0};
    if (!list(&found, path, is_trace_name))
        return strerror(errno);
    size_t runs = !found.count && !only ? list_newest_run(&found, path) : 0;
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
