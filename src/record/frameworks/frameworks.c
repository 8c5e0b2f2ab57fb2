/* Records which of the hooks of --frameworks work in this process. */
#include "record/frameworks/frameworks.h"

#include "record/core/caller_state.h"
#include "record/core/define.h"
#include "record/core/process.h"

#include <string.h>

enum {
    MOST_NOTES = 16,
    LONGEST_NOTE = 1024
};

/* These outlast a fork, as the hooks do. */
static bool has_hooks;
static char *notes[MOST_NOTES];

static struct trace_frameworks *record;
static int xla_compiles;

/* Needs the lock. */
static void publish(void)
{
    if (!record)
        return;
    STORE(record->has_hooks, has_hooks);
    for (size_t i = 0; i < MOST_NOTES && notes[i]; i++) {
        struct trace_framework_note note = {define_text(notes[i])};
        define(TRACE_FRAMEWORK_NOTE, &note, sizeof note);
    }
}

void frameworks_start(void)
{
    if (!process_setting(SETTING_FRAMEWORKS))
        return;
    trace_ref ref = append(TRACE_FRAMEWORKS, &(struct trace_frameworks){0}, sizeof *record);
    record = ref ? record_body(ref) : NULL;
    publish();
}

void frameworks_after_fork(void)
{
    record = NULL;
    xla_compiles = 0;
}

void record_frameworks_hooked(void)
{
    KEEP_CALLER_STATE();
    LOCKED();
    has_hooks = true;
    publish();
}

void record_framework_note(const char *text)
{
    KEEP_CALLER_STATE();
    LOCKED();
    size_t i = 0;
    while (i < MOST_NOTES && notes[i] && strncmp(notes[i], text, LONGEST_NOTE) != 0)
        i++;
    if (i < MOST_NOTES && !notes[i])
        notes[i] = strndup(text, LONGEST_NOTE);
    publish();
}

void record_xla_compiling(int change)
{
    __atomic_fetch_add(&xla_compiles, change, __ATOMIC_RELAXED);
}

bool xla_is_compiling(void)
{
    return LOAD(xla_compiles) > 0;
}
