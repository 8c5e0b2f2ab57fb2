#include "record/cuda/notes.h"

#include "record/core/caller_state.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "run/wrappers.h"

#include <stdio.h>

enum {
    MOST_NOTES = 64
};

/* These outlive a fork, and may come before the trace does. */
static struct note {
    char library[WRAPPER_NAME_SIZE], detail[92];
    uint32_t state;
} notes[MOST_NOTES];
static size_t note_count;

void wrapper_notes_define(void)
{
    for (const struct note *note = notes; record_header() && note < notes + note_count; note++) {
        struct trace_wrappers record = {define_text(note->library), define_text(note->detail),
                                        note->state};
        define(TRACE_WRAPPERS, &record, sizeof record);
    }
}

static bool is_new(const char *library, const char *detail, enum trace_wrapper_state state)
{
    struct note note = {.state = state};
    snprintf(note.library, sizeof note.library, "%s", library);
    snprintf(note.detail, sizeof note.detail, "%s", detail);
    LOCKED();
    for (size_t i = 0; i < note_count; i++)
        if (memcmp(&notes[i], &note, sizeof note) == 0)
            return false;
    if (note_count == MOST_NOTES)
        return false;
    notes[note_count++] = note;
    wrapper_notes_define();
    return true;
}

void note_wrappers(const char *library, const char *detail, enum trace_wrapper_state state)
{
    KEEP_CALLER_STATE();
    /* Without us, the lack of a function would have ended the program with a message. */
    if (is_new(library, detail, state) && state != TRACE_WRAPPERS_READY &&
        (state == TRACE_WRAPPERS_LACKING || !process_setting(SETTING_QUIET)))
        message("%s: %s %s", library, detail, trace_wrappers_words(state));
}

/* The program's other preloads stay in it. */
static void say_preload_line(const char *preload, const wrapper_list *missing)
{
    char *line = NULL;
    size_t size = 0;
    FILE *text = open_memstream(&line, &size);
    if (!text)
        return;
    const char *present = variable_text("LD_PRELOAD");
    fputs(present ? present : preload, text);
    vector_each(wrapper, missing)
        fprintf(text, ":%s", wrapper->path);
    if (fclose(text) == 0) {
        const char *quote = strpbrk(line, " \t$&;|<>()*?[]#~\"\\`!") ? "'" : "";
        message(
            "KPROF_CALLS needs the wrappers preloaded too; use `kprof run`, or LD_PRELOAD=%s%s%s",
            quote, line, quote);
    }
    free(line);
}

void note_missing_wrappers(const char *preload, bool (*is_loaded)(const char *name))
{
    const char *asked = setting_text(SETTING_CALLS);
    wrapper_list wrappers = wrappers_list(preload);
    char *complaint = wrappers_complaint(asked, &wrappers);
    if (complaint && process_began_run())
        message("KPROF_CALLS=%.80s: %s", asked, complaint);
    free(complaint);

    wrapper_list missing = {0};
    vector_each(wrapper, &wrappers) {
        struct wrapper *place =
            wrappers_asked_for(asked, wrapper->name) && !is_loaded(wrapper->name)
                ? vector_push(&missing)
                : NULL;
        if (place) {
            *place = *wrapper;
            is_new(wrapper->name, basename(wrapper->path), TRACE_WRAPPERS_NOT_PRELOADED);
        }
    }
    if (missing.count && process_began_run())
        say_preload_line(preload, &missing);
    free(missing.items);
    wrappers_free(&wrappers);
}
