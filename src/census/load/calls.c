/* Counts the calls into wrapped libraries, and the launches that each call made. */
#include "census/load/calls.h"

#include <inttypes.h>

static const struct trace_call *call_at(const struct reader *reader, trace_ref ref)
{
    return trace_body(&reader->trace, ref, TRACE_CALL);
}

/* An outer call is defined before its inner calls. Checking that ends a damaged trace's loops. */
static trace_ref outer_of(const struct reader *reader, trace_ref ref)
{
    trace_ref outer = call_at(reader, ref)->outer;
    return outer < ref && call_at(reader, outer) ? outer : 0;
}

static struct library_call *row_of(struct reader *reader, trace_ref ref)
{
    struct census *census = reader->census;
    const struct trace_call *record = call_at(reader, ref);
    const char *key[] = {reader_name(reader, record->name), reader_name(reader, record->library)};
    struct library_call *row = FIND_OR_APPEND(census, &census->calls, key);
    row->name = key[0];
    row->library = key[1];
    return row;
}

static struct call_counts *counts_of(struct reader *reader, trace_ref ref)
{
    struct library_call *row = row_of(reader, ref);
    return outer_of(reader, ref) ? &row->nested : &row->own;
}

static trace_ref call_in(const struct reader *reader, trace_ref context, bool may_join)
{
    const struct trace_context *node = trace_body(&reader->trace, context, TRACE_CONTEXT);
    if (node && node->kind == TRACE_CONTEXT_PHASE)
        node = trace_body(&reader->trace, node->parent, TRACE_CONTEXT);
    if (node && node->kind == TRACE_CONTEXT_JOINED && may_join) {
        trace_ref captured_in = call_in(reader, node->name, false);
        return captured_in ? captured_in : call_in(reader, node->parent, false);
    }
    return node && node->kind == TRACE_CONTEXT_CALL && call_at(reader, node->name) ? node->name : 0;
}

trace_ref call_behind(const struct reader *reader, const struct activity *activity)
{
    trace_ref captured_in = call_in(reader, activity->capture, true);
    return captured_in ? captured_in : call_in(reader, activity->cell->context, true);
}

size_t call_names(struct reader *reader, trace_ref call, const char *names[TRACE_DEEPEST_CALL])
{
    size_t depth = 0;
    for (; call && depth < TRACE_DEEPEST_CALL; call = outer_of(reader, call))
        names[depth++] = reader_name(reader, call_at(reader, call)->name);
    return depth;
}

void calls_add_launches(struct reader *reader, const struct activity *activity)
{
    trace_ref call = call_behind(reader, activity);
    for (size_t depth = 0; call && depth < TRACE_DEEPEST_CALL; depth++) {
        reader_spend(reader, LOOKUP_STEPS);
        add_to(&counts_of(reader, call)->launches, activity->launches);
        call = outer_of(reader, call);
    }
}

void read_call(struct reader *reader, const struct trace_cell *cell)
{
    if (!call_at(reader, cell->subject)) {
        reader->dangling = true;
        return;
    }
    const struct trace_amounts *amounts = (const struct trace_amounts *)(cell + 1);
    struct call_counts *counts = counts_of(reader, cell->subject);
    add_to(&counts->count, cell->count);
    add_to(&counts->host_ns, reader_ns(reader, (double)amounts->ticks));
    reader->listener->on_instances(reader, cell);
}

void read_failed_call(struct reader *reader, const struct trace_cell *cell)
{
    const struct trace_failure *record = trace_body(&reader->trace, cell->subject, TRACE_FAILURE);
    if (!record || !call_at(reader, record->call)) {
        reader->dangling = true;
        return;
    }
    struct census *census = reader->census;
    const char *status = reader_text(reader, record->status);
    if (!status)
        status = text_pool_take(&census->texts, text_format("status %" PRId32, record->code));
    struct call_counts *counts = counts_of(reader, record->call);
    const uintptr_t key[] = {row_of(reader, record->call) - census->calls.items,
                             outer_of(reader, record->call) != 0, (uintptr_t)status};
    uint64_t *position = position_of(census, &census->calls, key, sizeof key);
    if (!*position) {
        APPEND(&counts->failures)->status = status;
        *position = counts->failures.count;
    }
    add_to(&counts->failures.items[*position - 1].count, cell->count);
    add_to(&counts->failed, cell->count);
}

void read_wrappers(struct reader *reader)
{
    struct census *census = reader->census;
    trace_each(ref, &reader->trace, TRACE_WRAPPERS) {
        const struct trace_wrappers *record = trace_body(&reader->trace, ref, TRACE_WRAPPERS);
        const char *library = reader_name(reader, record->library);
        const char *detail = reader_name(reader, record->detail);
        if (record->state != TRACE_WRAPPERS_READY)
            census_note(census, "%s: %s %s.", library, detail, trace_wrappers_words(record->state));
        else
            add_once(census, &census->call_libraries, library);
    }
}
