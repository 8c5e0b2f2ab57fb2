#include "record/context.h"

#include "record/define.h"
#include "record/guest.h"
#include "record/process.h"

#include <stdlib.h>
#include <string.h>

enum {
    PHASE_NAME_MAX = 1024
};

#define STEADY_PHASE "steady"

/* Held as text, since a phase starts no trace and a forked child carries it into its own. */
static char *phase;
static bool steady;

trace_ref context_now(void)
{
    if (!phase && !steady)
        return 0;
    struct trace_context node = {.kind = TRACE_CONTEXT_PHASE,
                                 .name = define_text(phase),
                                 .detail = steady ? TRACE_PHASE_STEADY : 0};
    return define(TRACE_CONTEXT, &node, sizeof node);
}

void record_phase(const char *name)
{
    if (process_setting(SETTING_DISABLE))
        return;
    KEEP_HOST_STATE();
    LOCKED();
    free(phase);
    phase = name && *name ? strndup(name, PHASE_NAME_MAX) : NULL;
    steady |= phase && strcmp(phase, STEADY_PHASE) == 0;
    epoch_advance();
    /* The node itself tells a reader that "late" has a meaning in this run. */
    if (steady && record_header())
        context_now();
}

void record_pause(bool paused)
{
    if (paused) {
        __atomic_fetch_or(&shared_state.detour, DETOUR_PAUSED, __ATOMIC_SEQ_CST);
        note_gap(TRACE_GAP_PAUSED);
    } else {
        __atomic_fetch_and(&shared_state.detour, ~(uint32_t)DETOUR_PAUSED, __ATOMIC_SEQ_CST);
    }
}
