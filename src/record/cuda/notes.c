/* Tells the trace and the user about functions with no hook, and libraries with no wrappers. */
#include "record/cuda/notes.h"

#include "base/span.h"
#include "record/core/caller_state.h"
#include "record/core/define.h"
#include "record/core/message.h"
#include "record/core/process.h"
#include "run/wrappers.h"

#include <stdio.h>

enum {
    MOST_UNHOOKED = 8,
    MOST_WRAPPER_NOTES = 64
};

static struct note {
    enum trace_kind kind; /* TRACE_UNHOOKED or TRACE_WRAPPERS */
    char name[60], detail[92];
    uint32_t number; /* the function's version, or the state of the wrappers */
} notes[MOST_UNHOOKED + MOST_WRAPPER_NOTES];
static size_t note_count, unhooked_count;

/* Writes all notes that are not in the trace yet. */
void notes_start(void)
{
    for (const struct note *note = notes; record_header() && note < notes + note_count; note++) {
        trace_ref name = define_text(note->name);
        if (note->kind == TRACE_UNHOOKED) {
            note_gap(TRACE_GAP_UNHOOKED);
            struct trace_unhooked record = {name, note->number};
            define(note->kind, &record, sizeof record);
        } else {
            struct trace_wrappers record = {name, define_text(note->detail), note->number};
            define(note->kind, &record, sizeof record);
        }
    }
}

/* Returns false if the note is a repeat, or if there is no room for it. */
static bool add_note(enum trace_kind kind, const char *name, const char *detail, uint32_t number)
{
    struct note note = {.kind = kind, .number = number};
    snprintf(note.name, sizeof note.name, "%s", name);
    snprintf(note.detail, sizeof note.detail, "%s", detail);
    /* A function is noted once, however many of its versions the program asks for. */
    size_t compared = kind == TRACE_UNHOOKED ? offsetof(struct note, number) : sizeof note;
    LOCKED();
    for (size_t i = 0; i < note_count; i++)
        if (memcmp(&notes[i], &note, compared) == 0)
            return false;
    if (kind == TRACE_UNHOOKED ? unhooked_count == MOST_UNHOOKED
                               : note_count - unhooked_count == MOST_WRAPPER_NOTES)
        return false;
    unhooked_count += kind == TRACE_UNHOOKED;
    notes[note_count++] = note;
    notes_start();
    return true;
}

void note_unhooked(const char *name, uint32_t version)
{
    KEEP_CALLER_STATE();
    add_note(TRACE_UNHOOKED, name, "", version);
}

void note_wrappers(const char *library, const char *detail, enum trace_wrapper_state state)
{
    KEEP_CALLER_STATE();
    /* A missing function is always reported, since without us it would have ended the program. */
    if (add_note(TRACE_WRAPPERS, library, detail, state) && state != TRACE_WRAPPERS_READY &&
        (state == TRACE_WRAPPERS_LACKING || !process_setting(SETTING_QUIET)))
        message("%s: %s %s", library, detail, trace_wrappers_words(state));
}

void note_missing_wrappers(const char *preload, bool (*is_loaded)(const char *name))
{
    const char *asked = setting_text(SETTING_CALLS);
    wrapper_list wrappers = wrappers_list(preload);
    char *error = wrappers_error(asked, &wrappers);
    if (error && process_began_run())
        message("KPROF_CALLS=%.80s: %s", asked, error);
    free(error);

    /* The LD_PRELOAD that we suggest keeps the program's other preloads. */
    struct text needed = {0};
    vector_each(wrapper, &wrappers) {
        if (!wrappers_asked_for(asked, wrapper->name) || is_loaded(wrapper->name))
            continue;
        add_note(TRACE_WRAPPERS, wrapper->name, basename(wrapper->path),
                 TRACE_WRAPPERS_NOT_PRELOADED);
        if (!needed.length)
            text_add_string(&needed, variable_text("LD_PRELOAD") ?: preload);
        text_add_string(&needed, ":");
        text_add_string(&needed, wrapper->path);
    }
    char *line = text_finish(&needed);
    if (line && *line && process_began_run()) {
        const char *quote = strpbrk(line, " \t$&;|<>()*?[]#~\"\\`!") ? "'" : "";
        message(
            "KPROF_CALLS needs the wrappers preloaded too; use `kprof run`, or LD_PRELOAD=%s%s%s",
            quote, line, quote);
    }
    free(line);
    free(wrappers.items);
}
