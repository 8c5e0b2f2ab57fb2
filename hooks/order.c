/* Marks the trace as inexact if a CUDA library is loaded before the preload. */
#include "order.h"

#include "hook.h"
#include "linker/lookup.h"
#include "linker/objects.h"
#include "linker/relocations.h"
#include "record/core/caller_state.h"
#include "record/core/define.h"
#include "record/core/message.h"
#include "record/core/process.h"
#include "run/run.h"

#include <string.h>

static bool is_too_late;

static bool is_hooked(const char *name)
{
    return hook_named(name);
}

/* A program that makes only linked calls reaches no hook, and would leave no trace. */
static void record_if_linked(void)
{
    struct object object;
    objects_update();
    for (size_t from = 0; object_from(from, &object); from = object.position + 1)
        if (!is_hooked_library(object.name) && relocations_import(&object, is_hooked)) {
            process_record();
            return;
        }
}

void order_begin(void)
{
    KEEP_CALLER_STATE();
    /* Reading the list of objects would slow the start of every process. */
    const char *list = variable_text("LD_PRELOAD");
    if (!list || !(strstr(list, "libcuda") || strstr(list, "libnv")) || !process_can_record())
        return;
    struct object object;
    size_t own = linker_own_position();
    for (size_t from = 0; !is_too_late && object_from(from, &object) && object.position < own;
         from = object.position + 1)
        is_too_late = is_hooked_library(object.name);
    if (!is_too_late)
        return;
    note_gap(TRACE_GAP_PRELOAD_ORDER);
    /* The kprof command corrects or reports the order itself. */
    if (process_began_run() && !process_setting(SETTING_QUIET) &&
        strcmp(program_invocation_short_name, "kprof") != 0)
        message("%s comes before " PRELOAD_NAME
                " in LD_PRELOAD, so linked calls to it are not seen",
                object.name);
    record_if_linked();
}

/* The library that links to CUDA may have been opened later. */
void order_end(void)
{
    KEEP_CALLER_STATE();
    if (is_too_late && !record_header())
        record_if_linked();
}
