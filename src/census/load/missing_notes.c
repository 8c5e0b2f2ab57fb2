/* Writes a note for each process that left a marker in place of a trace. */
#include "census/load/stages.h"
#include "run/folder.h"
#include "run/missing.h"

#include <dirent.h>

enum {
    NOTES_MAX = 5
};

static void note_process(struct census *census, const struct missing_process *process)
{
    char *command = text_printable(process->command);
    if (process->reason == MISSING_NO_PRELOAD)
        census_note(
            census,
            "`%s` was started without kprof in LD_PRELOAD, and may use CUDA. Its launches are not "
            "counted. Keep LD_PRELOAD for it, or set KPROF_DISABLE=1 to leave it out.",
            command);
    else if (process->reason == MISSING_NO_RUN)
        census_note(census,
                    "`%s` was started without " RUN_VARIABLE
                    ", and may use CUDA. Its launches are in a run of its own.",
                    command);
    else
        census_note(census, "`%s` could not write its trace (%s), so its launches are not counted.",
                    command, folder_error_text(process->reason));
    free(command);
}

void census_note_missing(struct census *census, const char *folder, uint64_t run_id)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, versionsort);
    size_t found = 0;
    for (int i = 0; i < count; i++) {
        struct missing_process process;
        if (missing_parse(entries[i]->d_name, run_id, &process) && found++ < NOTES_MAX)
            note_process(census, &process);
        free(entries[i]);
    }
    free((void *)entries);
    census->exact &= !found;
    if (found > NOTES_MAX)
        census_note(census, "%zu more %s no trace; see the *.missing files in %s.",
                    found - NOTES_MAX, plural(found - NOTES_MAX, "command has", "commands have"),
                    folder);
}

void missing_notes_finish(struct census *census)
{
    struct index searched = {0};
    vector_each(each, &census->processes) {
        const struct process *process = *each;
        if (!process->path)
            continue;
        char *folder =
            text_format("%.*s.", (int)(basename(process->path) - process->path), process->path);
        if (!SLOT(&searched, digest_of(folder, strlen(folder), process->record.run_id))->number++)
            census_note_missing(census, folder, process->record.run_id);
        free(folder);
    }
    index_free(&searched);
}
