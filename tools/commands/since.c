/* Applies --since: subtracts each saved report from the run that it belongs to. */
#include "commands/since.h"

#include "base/complain.h"
#include "census/load/folding.h"
#include "census/tables/dimensions.h"
#include "census/tables/subtract.h"
#include "formats/json.h"
#include "formats/saved.h"
#include "formats/saved_rows.h"

/* A key may have changed since the earlier report: a name may be folded now, and a stream, thread
 * or device has a longer key once other processes have joined the run. */
static void update_keys(const struct census *census, const struct census *earlier, json_t *rows)
{
    const struct dimension *by = census->options.by;
    const struct process *alone = NULL;
    vector_each(process, &census->processes)
        if (census->several_traces && earlier->processes.count == 1 &&
            strcmp((*process)->id, earlier->processes.items[0]->id) == 0)
            alone = *process;
    bool has_names = by == DIMENSION(RANGE) || by == DIMENSION(PHASE);
    for (size_t i = 0; by && (has_names || alone) && i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i);
        const char *key = json_string_value(json_object_get(row, "key"));
        if (key)
            json_object_set_new(row, "key",
                                json_take_text(has_names ? key_as_folded(census, key)
                                                         : key_among_several(key, by, alone)));
    }
}

/* `own_file` is the saved report that the census was read from, or NULL. */
static void subtract(struct census *census, const struct json_file *own_file,
                     const struct census *earlier, const struct json_file *file)
{
    if (processes_in_common(earlier, census) < earlier->processes.count)
        FAIL("--since %s: holds processes that this run does not", file->path);
    if (census->since)
        FAIL("--since %s: %s was subtracted from that run already", file->path, census->since);
    saved_check_scope(earlier, file->path, &census->options);
    update_keys(census, earlier, json_object_get(file->root, "groups"));
    update_keys(census, earlier, json_object_get(file->root, "marks"));

    struct snapshot then = saved_snapshot(earlier, *file);
    const char *shrunk = census_subtract(census, earlier, &then, file->path);
    if (own_file) {
        /* Such a census has only some of its file's counters, so the file itself is checked. */
        struct snapshot now = saved_snapshot(census, *own_file);
        snapshot_subtract(&now, &then);
        shrunk = snapshot_shrunk(&now, &then);
        snapshot_free(&now);
    }
    if (shrunk)
        FAIL("--since %s: counts more of '%s' than the run does; it must be the earlier of the "
             "two, and have the same options",
             file->path, shrunk);
    snapshot_free(&then);
}

void subtract_saved(const path_list *reports, struct census *censuses,
                    const struct json_file *files, size_t count)
{
    vector_each(path, reports) {
        struct json_file file = {*path, json_file_load(*path), .needs_all = true};
        struct census earlier;
        saved_read(&earlier, &file, &censuses->options);
        if (earlier.since)
            FAIL("--since %s: is itself a difference; save it without --since", *path);
        const char *error = "is a report of another run";
        for (size_t i = 0; i < count; i++) {
            const struct json_file *own_file = files && files[i].root ? &files[i] : NULL;
            if (!processes_in_common(&earlier, &censuses[i]))
                continue;
            /* A baseline that is a difference already, such as a server's earlier batch, stays. */
            if (own_file && json_is_string(json_object_get(own_file->root, "since"))) {
                error = error ? "fits only a report that was saved with --since" : NULL;
                continue;
            }
            subtract(&censuses[i], own_file, &earlier, &file);
            error = NULL;
        }
        if (error)
            FAIL("--since %s: %s", *path, error);
        census_free(&earlier);
        json_decref(file.root);
    }
}
