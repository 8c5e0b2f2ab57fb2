/* Refuses a trace that is too deep, or that causes too much text or work for its size.
 * Records refer to each other, so a small file can stand for endless work. The reader counts its
 * work as it goes (reader_spend). docs/reference/trace-format.md states the limits. */
#include "census/load/stages.h"

#define LEAST_STEPS (UINT64_C(1) << 26)
#define MOST_STEPS (UINT64_C(1) << 32)

enum {
    STEPS_PER_BYTE = 1024,
    LONGEST_LIST = 100000
};

/* The size of a context, with all that is above it. */
struct size {
    uint64_t levels, steps;
};

static struct size size_at(const struct trace *trace, const struct size *sizes, trace_ref context)
{
    const void *node = trace_body(trace, context, TRACE_CONTEXT);
    return node ? sizes[trace_position(node)] : (struct size){0};
}

/* A record refers only to earlier ones, so one pass is enough. False if a context is too deep. */
static bool measure_contexts(const struct reader *reader, struct size *sizes)
{
    const struct trace *trace = &reader->trace;
    trace_each(ref, trace, TRACE_CONTEXT) {
        const struct trace_context *node = trace_body(trace, ref, TRACE_CONTEXT);
        const struct trace_string *name = trace_body(trace, node->name, TRACE_STRING);
        struct size above = size_at(trace, sizes, node->parent);
        bool joins = node->kind == TRACE_CONTEXT_JOINED || node->kind == TRACE_CONTEXT_BACKWARD;
        struct size joined = size_at(trace, sizes, joins ? node->name : 0);
        struct size *size = &sizes[trace_position(node)];
        *size = (struct size){above.levels + joined.levels + 1,
                              above.steps + joined.steps + 1 +
                                  (name ? name->length / BYTES_PER_STEP : 0)};
        if (size->levels > DEEPEST_CONTEXT)
            return false;
    }
    return true;
}

/* Counts the steps for those entries of a cell's graph that have `symbol`, or for all with 0. */
static void spend_on_graph(struct reader *reader, const struct size *sizes,
                           const struct trace_cell *cell, trace_ref symbol)
{
    const struct trace *trace = &reader->trace;
    const struct trace_graph *graph = cell ? trace_body(trace, cell->subject, TRACE_GRAPH) : NULL;
    for (uint32_t i = 0; graph && i < graph->count && reader_spend(reader, 1); i++) {
        const struct trace_graph_entry *entry = &graph->entries[i];
        const struct trace_kernel *kernel =
            symbol ? trace_body(trace, entry->kernel, TRACE_KERNEL) : NULL;
        if (symbol && !(kernel && kernel->symbol == symbol))
            continue;
        struct size launch = size_at(trace, sizes, cell->context);
        struct size capture = size_at(trace, sizes, entry->context);
        uint64_t steps = reader->listener->expands_contexts ? launch.steps + capture.steps : 0;
        /* --range tries the path to each level. */
        if (reader->census->options.range)
            steps += steps * (launch.levels + capture.levels) / BYTES_PER_STEP;
        reader_spend(reader, reader->listener->steps_per_activity - 1 + steps);
    }
}

/* Only graphs multiply: each launch of one is expanded into all its entries. A dry run of that
 * finds a trace that would use up its steps in a moment, and not after it has used them. */
static void try_graphs(struct reader *reader, const struct size *sizes)
{
    const struct trace *trace = &reader->trace;
    trace_each(ref, trace, TRACE_COUNTERS) {
        const struct trace_counters *block = trace_body(trace, ref, TRACE_COUNTERS);
        for (uint32_t i = 0; i < block->count; i++)
            spend_on_graph(reader, sizes, &block->cells[i], 0);
    }
    trace_each(ref, trace, TRACE_GPU_TIME) {
        const struct trace_gpu_time *time = trace_body(trace, ref, TRACE_GPU_TIME);
        spend_on_graph(reader, sizes, reader_cell(reader, time->cell), time->symbol);
    }
    if (reader_spend(reader, 0))
        reader->steps = 0;
}

/* A report prints each of these lists on one line. */
static bool has_too_long_list(const struct trace *trace)
{
    size_t items = 0;
    trace_each(ref, trace, TRACE_DEVICE)
        items++;
    trace_each(ref, trace, TRACE_FAILURE)
        items++;
    struct index options = {0};
    trace_each(ref, trace, TRACE_PART) {
        const struct trace_part *part = trace_body(trace, ref, TRACE_PART);
        if (part->role == TRACE_PART_OPTION &&
            ++SLOT(&options, digest_of_number(part->compile))->number > LONGEST_LIST)
            items = SIZE_MAX;
    }
    index_free(&options);
    return items > LONGEST_LIST;
}

/* A report may print a text once for each record that names it. */
static void count_named_texts(struct reader *reader)
{
#define NAMES(kind, body, field)           \
    {                                      \
        kind, offsetof(struct body, field) \
    }
    static const struct {
        enum trace_kind kind;
        size_t offset;
    } fields[] = {
        NAMES(TRACE_KERNEL, trace_kernel, symbol),
        NAMES(TRACE_THREAD, trace_thread, name),
        NAMES(TRACE_FAILED_LAUNCH, trace_failed_launch, symbol),
        NAMES(TRACE_CONTEXT, trace_context, name),
        NAMES(TRACE_FRAME, trace_frame, file),
        NAMES(TRACE_FRAME, trace_frame, module),
        NAMES(TRACE_FRAME, trace_frame, function),
        NAMES(TRACE_CALL, trace_call, name),
        NAMES(TRACE_CALL, trace_call, library),
        NAMES(TRACE_LOAD, trace_load, event.caller),
        NAMES(TRACE_LOAD, trace_load, function),
        NAMES(TRACE_LOAD, trace_load, holder),
        NAMES(TRACE_LOAD, trace_load, file),
        NAMES(TRACE_COMPILE, trace_compile, program),
        NAMES(TRACE_COMPILE, trace_compile, log),
        NAMES(TRACE_PART, trace_part, name),
        NAMES(TRACE_UNHOOKED, trace_unhooked, name),
        NAMES(TRACE_EVENTS, trace_events, name),
        NAMES(TRACE_FAILURE, trace_failure, status),
        NAMES(TRACE_WRAPPERS, trace_wrappers, library),
        NAMES(TRACE_WRAPPERS, trace_wrappers, detail),
    };
#undef NAMES
    const struct trace *trace = &reader->trace;
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        trace_each(ref, trace, fields[i].kind) {
            const char *body = trace_body(trace, ref, fields[i].kind);
            const struct trace_string *string =
                trace_body(trace, *(const trace_ref *)(body + fields[i].offset), TRACE_STRING);
            add_to(&reader->text_bytes, string ? string->length : 0);
        }
    }
}

const char *limits_exceeded(const struct reader *reader)
{

    if (reader->text_bytes > expansion_allowed(reader->trace.size))
        return "its records expand to more text than the reader allows for a file of this size";
    if (reader->steps <= reader->most_steps)
        return NULL;
    return reader->listener->expands_contexts
               ? "its graphs, ranges and stacks multiply out to more work than the reader allows "
                 "for a file of this size; try `kprof report` with no options"
               : "its graphs, links or lists multiply out to more work than the reader allows for "
                 "a file of this size";
}

const char *limits_check(struct reader *reader)
{
    uint64_t allowed = LEAST_STEPS + STEPS_PER_BYTE * reader->trace.size;
    reader->most_steps = allowed < MOST_STEPS ? allowed : MOST_STEPS;
    struct size *sizes = must(calloc(reader->trace.successors.count + 1, sizeof *sizes));
    bool is_too_deep = !measure_contexts(reader, sizes);
    if (!is_too_deep)
        try_graphs(reader, sizes);
    free(sizes);
    if (is_too_deep)
        return "damaged: its ranges and frames nest more than 2,048 deep";
    if (has_too_long_list(&reader->trace))
        reader_spend(reader, UINT64_MAX);
    count_named_texts(reader);
    return limits_exceeded(reader);
}
