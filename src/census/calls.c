/* Takes in the calls into wrapped libraries. */
#include "census/internal.h"

#include <inttypes.h>

static const struct trace_call *call_at(const struct intake *intake, trace_ref ref)
{
    return trace_body(&intake->trace, ref, TRACE_CALL);
}

/* An outer call is defined before its inner ones, which also ends a damaged trace's loops. */
static trace_ref outer_of(const struct intake *intake, trace_ref ref)
{
    trace_ref outer = call_at(intake, ref)->outer;
    return outer < ref && call_at(intake, outer) ? outer : 0;
}

static const char *name_of(struct intake *intake, trace_ref text)
{
    const char *name = intake_text(intake, text);
    return name ? name : "(unnamed)";
}

static struct library_call *row_of(struct intake *intake, trace_ref ref)
{
    struct census *census = intake->census;
    const struct trace_call *record = call_at(intake, ref);
    const char *key[] = {name_of(intake, record->name), name_of(intake, record->library)};
    uint64_t *position = position_of(census, &census->calls, key, sizeof key);
    if (!*position) {
        *APPEND(&census->calls) = (struct library_call){.name = key[0], .library = key[1]};
        *position = census->calls.count;
    }
    return &census->calls.items[*position - 1];
}

static struct call_counts *counts_of(struct intake *intake, trace_ref ref)
{
    struct library_call *row = row_of(intake, ref);
    return outer_of(intake, ref) ? &row->nested : &row->own;
}

static trace_ref call_in(const struct intake *intake, trace_ref context, bool may_join)
{
    const struct trace_context *node = trace_body(&intake->trace, context, TRACE_CONTEXT);
    if (node && node->kind == TRACE_CONTEXT_PHASE)
        node = trace_body(&intake->trace, node->parent, TRACE_CONTEXT);
    if (node && node->kind == TRACE_CONTEXT_JOINED && may_join) {
        trace_ref captured_in = call_in(intake, node->name, false);
        return captured_in ? captured_in : call_in(intake, node->parent, false);
    }
    return node && node->kind == TRACE_CONTEXT_CALL && call_at(intake, node->name) ? node->name : 0;
}

trace_ref call_behind(const struct intake *intake, const struct sighting *sighting)
{
    trace_ref captured_in = call_in(intake, sighting->capture, true);
    return captured_in ? captured_in : call_in(intake, sighting->cell->context, true);
}

struct group *call_group(struct intake *intake, group_list *list, trace_ref call)
{
    trace_ref chain[TRACE_DEEPEST_CALL];
    size_t depth = 0;
    for (; call && depth < TRACE_DEEPEST_CALL; call = outer_of(intake, call))
        chain[depth++] = call;
    struct group *group = NULL;
    while (depth--)
        group = group_child(intake->census, list, group,
                            name_of(intake, call_at(intake, chain[depth])->name));
    return group;
}

void calls_add_launches(struct intake *intake, const struct sighting *sighting)
{
    trace_ref call = call_behind(intake, sighting);
    for (size_t depth = 0; call && depth < TRACE_DEEPEST_CALL; depth++) {
        add_to(&counts_of(intake, call)->launches, sighting->launches);
        call = outer_of(intake, call);
    }
}

void intake_call(struct intake *intake, const struct trace_cell *cell)
{
    if (!call_at(intake, cell->subject)) {
        intake->dangling = true;
        return;
    }
    const struct trace_amounts *amounts = (const struct trace_amounts *)(cell + 1);
    struct call_counts *counts = counts_of(intake, cell->subject);
    add_to(&counts->count, cell->count);
    add_to(&counts->host_ns, intake_ns(intake, (double)amounts->ticks));
    if (intake->census->options.by == BY_CALL)
        add_to(&call_group(intake, &intake->census->groups, cell->subject)->instances, cell->count);
}

void intake_failed_call(struct intake *intake, const struct trace_cell *cell)
{
    const struct trace_failure *record = trace_body(&intake->trace, cell->subject, TRACE_FAILURE);
    if (!record || !call_at(intake, record->call)) {
        intake->dangling = true;
        return;
    }
    struct census *census = intake->census;
    const char *status = intake_text(intake, record->status);
    if (!status)
        status = text_pool_take(&census->texts, text_format("status %" PRId32, record->code));
    struct call_counts *counts = counts_of(intake, record->call);
    const uintptr_t key[] = {row_of(intake, record->call) - census->calls.items,
                             outer_of(intake, record->call) != 0, (uintptr_t)status};
    uint64_t *position = position_of(census, &census->calls, key, sizeof key);
    if (!*position) {
        APPEND(&counts->failures)->status = status;
        *position = counts->failures.count;
    }
    add_to(&counts->failures.items[*position - 1].count, cell->count);
    add_to(&counts->failed, cell->count);
}

void intake_wrappers(struct intake *intake)
{
    struct census *census = intake->census;
    trace_each(ref, &intake->trace, TRACE_WRAPPERS) {
        const struct trace_wrappers *record = trace_body(&intake->trace, ref, TRACE_WRAPPERS);
        const char *library = name_of(intake, record->library);
        const char *detail = name_of(intake, record->detail);
        if (record->state != TRACE_WRAPPERS_READY)
            census_note(census, "%s: %s %s.", library, detail, trace_wrappers_words(record->state));
        else
            add_once(census, &census->call_libraries, library);
    }
}

static int compare_calls(const void *left, const void *right, void *wanted)
{
    const struct library_call *a = left;
    const struct library_call *b = right;
    enum kernel_order by = *(enum kernel_order *)wanted;
    int order = by == BY_HOST_TIME ? most_first(a->own.host_ns, b->own.host_ns) : 0;
    if (!order && by != BY_LABEL)
        order = most_first(a->own.launches, b->own.launches);
    if (!order && by != BY_LABEL)
        order = most_first(a->own.count, b->own.count);
    return order ? order : strcmp(a->name, b->name);
}

void calls_finish(struct census *census)
{
    if (census->calls.count)
        qsort_r(census->calls.items, census->calls.count, sizeof *census->calls.items,
                compare_calls, &census->options.order);
    if (census->options.by == BY_CALL && !census->call_libraries.count)
        census_note(census, "Library calls were not recorded: run with --calls all, or name the "
                            "libraries (KPROF_CALLS).");
    if (census->lost_calls) {
        census->exact = false;
        census_note(census, "A trace had no room for %" PRIu64 " library calls.",
                    census->lost_calls);
    }
}
