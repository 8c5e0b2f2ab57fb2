/* Writes the records of Python frames, and folds the frames of code that does not repeat.
 *
 * A program can make new code for ever, with eval() or in temporary files. So only the first frames
 * get a record at once. A later one must first be frequent. */
#include "record/stacks/python_frames.h"

#include "base/span.h"
#include "names/python.h"
#include "record/core/budget.h"
#include "record/core/context.h"
#include "record/core/define.h"

#include <stdlib.h>
#include <unistd.h>

#define PACKAGE_FILE "/__init__.py"

/* The note of TRACE_GAP_FOLDED_FRAMES and the manual give these numbers. */
enum {
    FREE_FILES = 4096,
    FREE_FRAMES_OF_FILE = 4096,
    FREE_GENERATED_FRAMES = 1024, /* of all code that has no file */
};

enum allowance {
    BUDGET_FILES,
    BUDGET_GENERATED
};

/* A frame needs 16 calls at first. */
static struct budget frequent_frames = {.step = 128, .first_doublings = 3};

/* Finds where the module's name starts in `file`: at the outermost folder that is a package. */
static size_t module_start(const char *file)
{
    const char *installed = names_python_installed_path(file);
    if (installed)
        return installed - file;
    const char *start = basename(file);
    char *probe = malloc(strlen(file) + sizeof PACKAGE_FILE);
    while (probe && start > file + 1) {
        memcpy(mempcpy(probe, file, start - 1 - file), PACKAGE_FILE, sizeof PACKAGE_FILE);
        if (access(probe, F_OK) != 0)
            break;
        for (start--; start > file && start[-1] != '/';)
            start--;
    }
    free(probe);
    return start - file;
}

/* This overwrites `file`. */
static trace_ref define_module(trace_ref file_ref, char *file)
{
    trace_ref module = memo_get(MEMO_MODULE_OF_FILE, &file_ref, sizeof file_ref);
    if (module)
        return module;
    char *name = file + module_start(file);
    size_t length = strlen(name);
    if (length > strlen(PACKAGE_FILE) && span_ends_with(span_of(name), PACKAGE_FILE))
        length -= strlen(PACKAGE_FILE);
    else if (length > 3 && span_ends_with(span_of(name), ".py"))
        length -= 3;
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '.';
    module = define_string(name, length);
    memo_set(MEMO_MODULE_OF_FILE, &file_ref, sizeof file_ref, module);
    return module;
}

static bool spend(enum memo memo, const void *key, size_t size, uint64_t limit)
{
    uint64_t spent = memo_get(memo, key, size);
    return spent < limit && memo_set(memo, key, size, spent + 1);
}

static bool spend_budget(enum allowance budget, uint64_t limit)
{
    return spend(MEMO_FRAME_BUDGET, &budget, sizeof budget, limit);
}

static bool is_real_file(const char *file)
{
    if (*file == '<')
        return string_starts_with(file, "<frozen ");
    return names_python_installed_path(file) || access(file, F_OK) == 0;
}

static bool is_free(const char *file)
{
    size_t length = strlen(file);
    if (!memo_get(MEMO_FRAMES_OF_FILE, file, length)) {
        if (!is_real_file(file))
            return spend_budget(BUDGET_GENERATED, FREE_GENERATED_FRAMES);
        if (!spend_budget(BUDGET_FILES, FREE_FILES))
            return false;
    }
    return spend(MEMO_FRAMES_OF_FILE, file, length, FREE_FRAMES_OF_FILE);
}

trace_ref python_frame_define(struct python_location *location, uint32_t calls, bool *folded)
{
    struct digest key = digest_of(location->file, strlen(location->file), location->line);
    key = digest_of(location->function, strlen(location->function), key.high);
    trace_ref ref = memo_get(MEMO_FRAME, &key, sizeof key);
    if (ref || context_fullness() >= 1)
        return ref;

    struct trace_frame record = {0};
    if (!is_free(location->file) && !budget_admits_after(&frequent_frames, key, calls)) {
        note_gap(TRACE_GAP_FOLDED_FRAMES);
        *folded = true;
        /* Reports pass over a file in angle brackets when they choose the line of a launch. */
        record.file = record.module = define_text("<other>");
        record.function = define_text("other");
        return define(TRACE_FRAME, &record, sizeof record);
    }
    record.file = define_text(location->file);
    record.function = define_text(location->function);
    record.line = location->line;
    record.module = define_module(record.file, location->file);
    ref = define(TRACE_FRAME, &record, sizeof record);
    if (ref)
        memo_set(MEMO_FRAME, &key, sizeof key, ref);
    return ref;
}
