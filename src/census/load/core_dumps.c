/* Finds and reads the GPU core dump of a trace's process. */
#include "base/span.h"
#include "census/load/stages.h"

#include <dirent.h>
#include <limits.h>
#include <sys/stat.h>

enum {
    CLOCKS_DIFFER_S = 2
};

/* In `pattern`, %t stands for a number. */
static bool matches(const char *pattern, const char *name)
{
    while (*pattern) {
        if (string_starts_with(pattern, "%t") && is_digit(*name)) {
            pattern += 2;
            name += strspn(name, "0123456789");
        } else if (*pattern++ != *name++) {
            return false;
        }
    }
    return !*name;
}

/* Other runs may write to a path that the user chose, so its file must be from this process's
 * time. When a killed process ended is not known. */
static bool is_candidate(const struct reader *reader, const char *path, bool checks_time)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    const struct process *process = reader->process;
    int64_t first = (int64_t)(process->record.started_ns / 1000000000) - CLOCKS_DIFFER_S;
    int64_t last = (int64_t)(reader->history.end_ns / 1000000000) + CLOCKS_DIFFER_S;
    return !checks_time ||
           (status.st_mtime >= first && (process->ended != ENDED_EXIT || status.st_mtime <= last));
}

/* Returns the malloc'd path of the dump called `name` in the folder of `beside`, or NULL. */
static char *find_beside(const struct reader *reader, const char *beside, const char *name,
                         bool checks_time)
{
    int length = (int)(basename(beside) - beside);
    char *path = text_format("%.*s%s", length, beside, name);
    if (!strstr(name, "%t") && is_candidate(reader, path, checks_time))
        return path;
    path[length] = '\0';
    DIR *folder = strstr(name, "%t") ? opendir(length ? path : ".") : NULL;
    free(path);
    char *found = NULL;
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        if (!matches(name, entry->d_name))
            continue;
        path = text_format("%.*s%s", length, beside, entry->d_name);
        /* The earliest is taken, since a later process may have had the same pid. */
        if (is_candidate(reader, path, checks_time) && (!found || strcmp(path, found) < 0)) {
            free(found);
            found = path;
        } else {
            free(path);
        }
    }
    if (folder)
        closedir(folder);
    return found;
}

/* A name of the user's with no %p is the same in every process. */
static bool is_shared(struct reader *reader, const char *path)
{
    struct census *census = reader->census;
    uint64_t *owner = position_of(census, &census->notes, path, strlen(path));
    if (!*owner) {
        *owner = reader->process->position + 1;
        return false;
    }
    struct process *first = census->processes.items[*owner - 1];
    if (first->dump.path && !first->last.surfaced.name)
        first->last.error = 0;
    first->last.culprit.kernel = NULL;
    core_dump_free(&first->dump);
    return true;
}

/* Takes over `text`. */
static void note_problem(struct reader *reader, char *text)
{
    reader->process->last.dump_problem = text_pool_take(&reader->census->texts, text);
    census_note(reader->census, "%s", reader->process->last.dump_problem);
}

void read_core_dump(struct reader *reader)
{
    const struct trace *trace = &reader->trace;
    const struct trace_core_dump *record = trace_first(trace, TRACE_CORE_DUMP);
    if (!record)
        return;
    struct census *census = reader->census;
    struct process *process = reader->process;
    const char *reason = reader_text(reader, record->reason);
    if (reason)
        note_problem(reader,
                     text_format("A process had no GPU core dump for --core to read: %s.", reason));
    const char *named = trace_text(trace, record->path);
    if (!named)
        return;
    const char *name = basename(named);
    if (!*name || strlen(named) >= PATH_MAX || (*named != '/' && name != named)) {
        census_note(census, "%s has an invalid path for its GPU core dump.", process->path);
        return;
    }

    /* A dump of the user's may also have been copied into the run's folder. */
    char *path = *named == '/' ? find_beside(reader, named, name, true) : NULL;
    if (!path && !(path = find_beside(reader, process->path, name, *named == '/'))) {
        process->last.absent_dump = text_pool_add(&census->texts, name);
        return;
    }
    const char *problem = is_shared(reader, path)
                              ? "several processes write to it; put %h and %p in CUDA_COREDUMP_FILE"
                              : core_dump_read(&process->dump, path);
    if (problem)
        note_problem(reader, text_format("The GPU core dump %s %s: %s.", path,
                                         process->dump.path ? "tells only part of the fault"
                                                            : "cannot be used",
                                         problem));
    free(path);
}
