#include "commands/diff/since.h"

#include "census/compare/subtract.h"
#include "commands/commands.h"
#include "commands/diff/saved.h"

static void subtract(struct census *census, struct census *earlier, const char *path)
{
    if (processes_in_common(earlier, census) < earlier->processes.count)
        FAIL("--since %s: holds processes that this run does not", path);
    if (census->since)
        FAIL("--since %s: %s was subtracted from that run already", path, census->since);
    saved_check_scope(earlier, path, &census->options);
    const char *excess = census_subtract(census, earlier, path);
    if (excess)
        FAIL("--since %s: counts more of '%s' than the run does; it must be the earlier of the "
             "two, and have the same options",
             path, excess);
}

/* A baseline may be trimmed, so all its counts are asked for only once they are needed. */
static void read_whole(struct census *census, struct json_file file)
{
    struct census_options options = census->options;
    census_free(census);
    file.needs_all = true;
    saved_read(census, &file, &options);
}

void subtract_saved(const path_list *reports, struct census *censuses,
                    const struct json_file *files, size_t count)
{
    vector_each(path, reports) {
        struct json_file file = {*path, json_file_load(*path), .needs_all = true};
        struct census earlier;
        saved_read(&earlier, &file, &censuses->options);
        json_decref(file.root);
        if (earlier.since)
            FAIL("--since %s: is itself a difference; save it without --since", *path);
        const char *refusal = "is a report of another run";
        for (size_t i = 0; i < count; i++) {
            bool is_saved = files && files[i].root;
            if (!processes_in_common(&earlier, &censuses[i]))
                continue;
            /* A baseline that is a difference already stands, as for a server's earlier batch. */
            if (is_saved && json_is_string(json_object_get(files[i].root, "since"))) {
                refusal = refusal ? "fits only a report that was saved with --since" : NULL;
                continue;
            }
            if (is_saved && !censuses[i].since)
                read_whole(&censuses[i], files[i]);
            subtract(&censuses[i], &earlier, *path);
            refusal = NULL;
        }
        if (refusal)
            FAIL("--since %s: %s", *path, refusal);
        census_free(&earlier);
    }
}
