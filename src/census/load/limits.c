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

/* A record refers only to earlier ones, so one pass in file order finds every depth. */
static bool is_too_deep(const struct trace *trace)
{
    uint32_t *depths = must(calloc(trace->successors.count + 1, sizeof *depths));
    uint32_t depth = 0;
    trace_each(ref, trace, TRACE_CONTEXT) {
        const struct trace_context *node = trace_body(trace, ref, TRACE_CONTEXT);
        const void *parent = trace_body(trace, node->parent, TRACE_CONTEXT);
        const void *joined = node->kind == TRACE_CONTEXT_JOINED
                                 ? trace_body(trace, node->name, TRACE_CONTEXT)
                                 : NULL;
        depth = 1 + (parent ? depths[trace_position(parent)] : 0) +
                (joined ? depths[trace_position(joined)] : 0);
        if (depth > DEEPEST_CONTEXT)
            break;
        depths[trace_position(node)] = depth;
    }
    free(depths);
    return depth > DEEPEST_CONTEXT;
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
    const struct census_options *options = &reader->census->options;
    if (reader->text_bytes > expansion_allowed(reader->trace.size))
        return "its records expand to more text than the reader allows for a file of this size";
    if (reader->steps <= reader->most_steps)
        return NULL;
    return options->by || options->keep_facts || options->phase || options->range
               ? "its graphs, ranges and stacks multiply out to more work than the reader allows "
                 "for a file of this size; try `kprof report` with no options"
               : "its graphs, links or lists multiply out to more work than the reader allows for "
                 "a file of this size";
}

const char *limits_check(struct reader *reader)
{
    uint64_t allowed = LEAST_STEPS + STEPS_PER_BYTE * reader->trace.size;
    reader->most_steps = allowed < MOST_STEPS ? allowed : MOST_STEPS;
    if (is_too_deep(&reader->trace))
        return "damaged: its ranges and frames nest more than 2,048 deep";
    if (has_too_long_list(&reader->trace))
        reader_spend(reader, UINT64_MAX);
    count_named_texts(reader);
    return limits_exceeded(reader);
}
