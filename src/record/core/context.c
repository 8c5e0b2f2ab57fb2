/* Builds the context tree, and keeps the phase and pause that the program has set. */
#include "record/core/context.h"

#include "record/core/budget.h"
#include "record/core/caller_state.h"
#include "record/core/define.h"
#include "record/core/name_folding.h"

#include <stdlib.h>
#include <string.h>

enum {

    MOST_NODES = 1 << 18
};

#define STEADY_PHASE "steady"

/* This is text and not a trace_ref, since it may be set before the trace opens or before a fork. */
static char *phase;
static bool steady;

static trace_ref phase_name; /* as it is recorded; 0 until that is needed */

static uint32_t nodes;
static uint64_t pauses;

void context_after_fork(void)
{
    nodes = phase_name = 0;
    name_folding_after_fork();
    this_thread.context = this_thread.call = 0;
}

/* Half of the trace stays free for the counters of kernels yet to come. */
double context_fullness(void)
{
    double by_count = (double)nodes / MOST_NODES;
    double by_size = 2 * record_fullness();
    return by_count > by_size ? by_count : by_size;
}

trace_ref context_node(struct trace_context node)
{
    uint32_t limit = context_fullness() < 1 ? MOST_NODES : 0;
    uint32_t before = nodes;
    trace_ref ref = define_within(TRACE_CONTEXT, &node, sizeof node, &nodes, limit);
    detail_add(nodes - before);
    return ref;
}

trace_ref context_folded(trace_ref parent)
{
    note_gap(TRACE_GAP_FOLDED_CONTEXTS);
    struct trace_context node = {.parent = parent, .kind = TRACE_CONTEXT_FOLDED};
    if (parent && ((const struct trace_context *)record_body(parent))->kind == TRACE_CONTEXT_FOLDED)
        return parent;
    trace_ref ref = context_node(node);
    node.parent = 0;
    return ref ? ref : define(TRACE_CONTEXT, &node, sizeof node);
}

trace_ref context_string(const char *text, size_t length)
{
    return context_fullness() < 1 ? define_string(text, length)
                                  : defined(TRACE_STRING, text, length);
}

trace_ref context_name(const char *text, uint32_t kind, bool *is_settled)
{
    struct span name = name_fold(text, kind, is_settled);
    return context_string(name.start, name.length);
}

static trace_ref current_phase_name(void)
{
    if (phase && !phase_name)
        phase_name = context_name(phase, TRACE_CONTEXT_PHASE, &(bool){false});
    /* A full tree still takes the few phases that a program usually has. */
    static struct budget late_phases = {.free = 64, .step = 1};
    if (phase && !phase_name)
        phase_name =
            define_text(budget_admits(&late_phases, digest_of_text(phase), 1) ? phase : "other");
    return phase_name;
}

trace_ref context_in_phase(trace_ref context)
{
    if (!phase && !steady)
        return context;
    struct trace_context node = {context, TRACE_CONTEXT_PHASE, current_phase_name(),
                                 steady ? TRACE_PHASE_STEADY : 0};
    trace_ref ref = context_node(node);
    if (ref)
        return ref;
    node.parent = context ? context_folded(0) : 0;
    return define(TRACE_CONTEXT, &node, sizeof node);
}

trace_ref context_joined(trace_ref replay, trace_ref capture)
{
    if (!capture)
        return replay;
    const struct trace_context *node = replay ? record_body(replay) : NULL;
    if (node && node->kind == TRACE_CONTEXT_PHASE)
        replay = node->parent;
    trace_ref joined =
        context_node((struct trace_context){replay, TRACE_CONTEXT_JOINED, capture, 0});
    return context_in_phase(joined ? joined : context_folded(replay));
}

uint64_t record_pause_count(void)
{
    return LOAD(pauses);
}

void record_phase(const char *name)
{
    KEEP_CALLER_STATE();
    LOCKED();
    char *next = name && *name ? strndup(name, LONGEST_NAME) : NULL;
    free(__atomic_exchange_n(&phase, next, __ATOMIC_RELEASE));
    bool was_steady = steady;
    trace_ref name_before = phase_name;
    steady |= phase && strcmp(phase, STEADY_PHASE) == 0;
    phase_name = 0;
    /* Phases that are folded into one name keep their counters. */
    if (!name_before || steady != was_steady || current_phase_name() != name_before)
        epoch_advance();
    /* Write the node now: it tells readers that later loads and compiles are late ones. */
    if (steady && record_header())
        context_in_phase(0);
}

void record_pause(bool paused)
{
    if (paused) {
        slow_path_add(SLOW_PAUSED);
        __atomic_fetch_add(&pauses, 1, __ATOMIC_RELAXED);
        note_gap(TRACE_GAP_PAUSED);
    } else {
        slow_path_remove(SLOW_PAUSED);
        if (record_header() && LOAD(record_header()->tallies[TRACE_TALLY_PAUSED_LAUNCHES]))
            note_gap(TRACE_GAP_RESUMED);
    }
}
