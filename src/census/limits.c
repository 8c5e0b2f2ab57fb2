/* Records refer to each other, so a small trace can stand for endless work or text. One quick pass
 * weighs it before any of it is counted. docs/trace-format.md states the limits. */
#include "census/internal.h"

#define LEAST_STEPS (UINT64_C(1) << 26)
#define MOST_STEPS (UINT64_C(1) << 32)

/* In steps. What takes memory weighs more than its time. */
enum {
    STEPS_PER_BYTE = 1024,
    TEXT_PER_STEP = 16,
    SIGHTING_STEPS = 16,
    CIRCUMSTANCE_STEPS = 128,
    FACT_STEPS = 512,
    LINKED_KERNEL_STEPS = 64,
    KEYS_WITH_FRAMES = 3
};

/* Of a context or a call with all that is above it, or of a graph's entries together. */
struct reach {
    uint64_t nodes, ranges, calls, text;
    uint64_t steps;
    uint64_t longest;         /* the text of one node */
    uint64_t kernels, inputs; /* of a compile or link, whose `text` is its kernels' symbols */
};

struct scales {
    struct intake *intake;
    const struct trace *trace;
    struct reach *reaches;
    struct index namesakes; /* by graph and symbol: the steps of those entries */
    uint64_t steps, text, deepest, program_length;
    bool unrolls;
};

static uint64_t product(uint64_t a, uint64_t b)
{
    uint64_t result;
    return __builtin_mul_overflow(a, b, &result) ? INT64_MAX : result;
}

static uint64_t length_of(const struct scales *scales, trace_ref ref)
{
    const struct trace_string *string = trace_body(scales->trace, ref, TRACE_STRING);
    return string ? string->length : 0;
}

static struct reach *reach_at(const struct scales *scales, const void *body)
{
    return &scales->reaches[trace_position(body)];
}

/* Records are weighed in order, so one that stands later has no reach yet. */
static struct reach reach_of(const struct scales *scales, trace_ref ref, enum trace_kind kind)
{
    const void *body = trace_body(scales->trace, ref, kind);
    return body ? *reach_at(scales, body) : (struct reach){0};
}

static uint64_t text_of_place(const struct scales *scales, trace_ref ref)
{
    const struct trace_frame *frame = trace_body(scales->trace, ref, TRACE_FRAME);
    const struct trace_object *object = trace_body(scales->trace, ref, TRACE_OBJECT);
    if (frame)
        return length_of(scales, frame->file) + length_of(scales, frame->module) +
               length_of(scales, frame->function);
    if (!object)
        return 0;
    return length_of(scales, object->path) + scales->program_length;
}

static uint64_t own_text(const struct scales *scales, const struct trace_context *node)
{
    bool has_domain = node->kind == TRACE_CONTEXT_RANGE || node->kind == TRACE_CONTEXT_MARK;
    return length_of(scales, node->name) + text_of_place(scales, node->name) +
           length_of(scales, has_domain ? node->detail : 0);
}

static void extend(struct reach *reach, struct reach more)
{
    add_to(&reach->nodes, more.nodes);
    add_to(&reach->ranges, more.ranges);
    add_to(&reach->calls, more.calls);
    add_to(&reach->text, more.text);
    if (more.longest > reach->longest)
        reach->longest = more.longest;
}

static uint64_t steps_to_unroll(const struct scales *scales, struct reach reach)
{
    const struct census_options *options = &scales->intake->census->options;
    uint64_t steps = reach.nodes;
    /* --range tries every path from the root. */
    add_to(&steps, product(reach.text / TEXT_PER_STEP, options->range ? 1 + reach.ranges : 1));
    return product(steps, options->keep_facts ? KEYS_WITH_FRAMES : 1);
}

static void weigh_context(struct scales *scales, const struct trace_context *node)
{
    struct reach reach = reach_of(scales, node->parent, TRACE_CONTEXT);
    struct reach own = {.nodes = 1, .ranges = node->kind == TRACE_CONTEXT_RANGE};
    if (node->kind == TRACE_CONTEXT_JOINED)
        extend(&own, reach_of(scales, node->name, TRACE_CONTEXT));
    else if (node->kind == TRACE_CONTEXT_CALL)
        extend(&own, reach_of(scales, node->name, TRACE_CALL));
    else
        own.text = own.longest = own_text(scales, node);
    add_to(&scales->text, own_text(scales, node));
    extend(&reach, own);
    reach.steps = steps_to_unroll(scales, reach);
    *reach_at(scales, node) = reach;
    if (reach.nodes > scales->deepest)
        scales->deepest = reach.nodes;
}

static void weigh_call(struct scales *scales, const struct trace_call *call)
{
    struct reach reach = reach_of(scales, call->outer, TRACE_CALL);
    uint64_t text = length_of(scales, call->name) + length_of(scales, call->library);
    extend(&reach, (struct reach){.calls = reach.calls < TRACE_DEEPEST_CALL, .text = text});
    reach.steps = steps_to_unroll(scales, reach);
    *reach_at(scales, call) = reach;
    add_to(&scales->text, text);
}

/* What a context adds to each sighting in it. */
static uint64_t steps_in(const struct scales *scales, trace_ref context)
{
    struct reach reach = reach_of(scales, context, TRACE_CONTEXT);
    uint64_t steps = product(reach.calls, SIGHTING_STEPS);
    add_to(&steps, scales->unrolls ? reach.steps : 0);
    return steps;
}

static uint64_t steps_of_sighting(const struct scales *scales)
{
    if (scales->intake->census->options.keep_facts)
        return FACT_STEPS;
    return scales->unrolls ? CIRCUMSTANCE_STEPS : SIGHTING_STEPS;
}

static struct digest namesake_key(trace_ref graph, trace_ref symbol)
{
    return digest_of_number((uint64_t)graph << 32 | symbol);
}

static void weigh_graph(struct scales *scales, trace_ref ref)
{
    const struct trace_graph *graph = trace_body(scales->trace, ref, TRACE_GRAPH);
    for (const struct trace_graph_entry *entry = graph->entries;
         entry < graph->entries + graph->count; entry++) {
        add_to(&reach_at(scales, graph)->steps, steps_in(scales, entry->context));
        const struct trace_kernel *kernel = trace_body(scales->trace, entry->kernel, TRACE_KERNEL);
        if (kernel && scales->trace->first[TRACE_GPU_TIME])
            SLOT(&scales->namesakes, namesake_key(ref, kernel->symbol))->number++;
    }
}

/* For `entries` of the cell's graph, or else its one subject. */
static void weigh_sightings(struct scales *scales, const struct trace_cell *cell, uint64_t entries)
{
    const struct trace_graph *graph = trace_body(scales->trace, cell->subject, TRACE_GRAPH);
    uint64_t each = steps_of_sighting(scales);
    add_to(&each, steps_in(scales, cell->context));
    if (graph && graph->count)
        add_to(&each, reach_at(scales, graph)->steps / graph->count);
    add_to(&scales->steps, product(each, graph ? entries : 1));
}

static void weigh_cells(struct scales *scales, const struct trace_counters *block)
{
    for (const struct trace_cell *cell = block->cells; cell < block->cells + block->count; cell++) {
        const struct trace_graph *graph = trace_body(scales->trace, cell->subject, TRACE_GRAPH);
        if (cell->subject)
            weigh_sightings(scales, cell, graph ? graph->count : 0);
        if (cell->outcome == TRACE_ENTERED)
            add_to(&scales->steps, steps_in(scales, cell->subject));
        if (cell->outcome == TRACE_CALLED)
            add_to(&scales->steps, reach_of(scales, cell->subject, TRACE_CALL).steps);
    }
}

/* It is looked for among all of a graph's entries, and spread over those of its name. */
static void weigh_time(struct scales *scales, const struct trace_gpu_time *time)
{
    const struct trace_cell *cell = intake_cell(scales->intake, time->cell);
    if (!cell)
        return;
    const struct trace_graph *graph = trace_body(scales->trace, cell->subject, TRACE_GRAPH);
    add_to(&scales->steps, graph ? graph->count : 0);
    weigh_sightings(
        scales, cell,
        1 + index_number(&scales->namesakes, namesake_key(cell->subject, time->symbol)));
}

/* An item of a list that is printed as one line, which is copied for each item added. */
static void weigh_item(struct scales *scales, uint64_t *line, uint64_t text)
{
    add_to(line, 1 + text / TEXT_PER_STEP);
    add_to(&scales->steps, *line);
}

static void weigh_lines(struct scales *scales)
{
    uint64_t line = 0;
    trace_each(ref, scales->trace, TRACE_DEVICE)
        weigh_item(scales, &line, sizeof(struct trace_device) * 2);
    trace_each(ref, scales->trace, TRACE_FAILURE) {
        const struct trace_failure *failure = trace_body(scales->trace, ref, TRACE_FAILURE);
        weigh_item(scales, &line, length_of(scales, failure->status));
    }
}

/* Each input of a link may be credited with each of its kernels. */
static void weigh_parts(struct scales *scales)
{
    uint64_t inputs = 0;
    uint64_t most_kernels = 0;
    trace_each(ref, scales->trace, TRACE_PART) {
        const struct trace_part *part = trace_body(scales->trace, ref, TRACE_PART);
        const struct trace_compile *build = trace_body(scales->trace, part->compile, TRACE_COMPILE);
        bool is_source = part->role == TRACE_PART_SOURCE || part->role == TRACE_PART_HEADER;
        add_to(&scales->text, length_of(scales, part->name));
        add_to(&scales->text, is_source ? 0 : length_of(scales, part->text));
        if (!build)
            continue;
        struct reach *reach = reach_at(scales, build);
        if (part->role == TRACE_PART_OPTION)
            weigh_item(scales, &reach->steps, length_of(scales, part->text));
        reach->inputs += part->role == TRACE_PART_INPUT;
        reach->kernels += part->role == TRACE_PART_ENTRY;
        add_to(&reach->text, part->role == TRACE_PART_ENTRY ? length_of(scales, part->name) : 0);
    }
    trace_each(ref, scales->trace, TRACE_COMPILE) {
        struct reach reach = reach_of(scales, ref, TRACE_COMPILE);
        add_to(&scales->text, product(reach.inputs, reach.text));
        inputs += reach.inputs;
        if (reach.kernels > most_kernels)
            most_kernels = reach.kernels;
    }
    add_to(&scales->steps, product(inputs * LINKED_KERNEL_STEPS, most_kernels));
}

static void weigh_events(struct scales *scales, enum trace_kind kind)
{
    trace_each(ref, scales->trace, kind) {
        const struct trace_event *event = trace_body(scales->trace, ref, kind);
        struct reach reach = reach_of(scales, event->context, TRACE_CONTEXT);
        add_to(&scales->steps, scales->unrolls ? reach.steps : reach.nodes);
        add_to(&scales->text, reach.longest + scales->program_length);
    }
}

/* The texts that a report may repeat for each record that names them. */
static void weigh_texts(struct scales *scales)
{
#define FIELD(kind, body, field)           \
    {                                      \
        kind, offsetof(struct body, field) \
    }
    static const struct {
        enum trace_kind kind;
        size_t offset;
    } fields[] = {
        FIELD(TRACE_KERNEL, trace_kernel, symbol),
        FIELD(TRACE_THREAD, trace_thread, name),
        FIELD(TRACE_REFUSAL, trace_refusal, symbol),
        FIELD(TRACE_LOAD, trace_load, event.caller),
        FIELD(TRACE_LOAD, trace_load, function),
        FIELD(TRACE_LOAD, trace_load, holder),
        FIELD(TRACE_LOAD, trace_load, file),
        FIELD(TRACE_COMPILE, trace_compile, event.caller),
        FIELD(TRACE_COMPILE, trace_compile, program),
        FIELD(TRACE_COMPILE, trace_compile, log),
        FIELD(TRACE_UNHOOKED, trace_unhooked, name),
        FIELD(TRACE_EVENTS, trace_events, name),
        FIELD(TRACE_FAILURE, trace_failure, status),
        FIELD(TRACE_WRAPPERS, trace_wrappers, library),
        FIELD(TRACE_WRAPPERS, trace_wrappers, detail),
    };
#undef FIELD
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        trace_each(ref, scales->trace, fields[i].kind) {
            const char *body = trace_body(scales->trace, ref, fields[i].kind);
            add_to(&scales->text, length_of(scales, *(const trace_ref *)(body + fields[i].offset)));
        }
    }
}

static bool needs_contexts(const struct census_options *options)
{
    enum group_key by = options->by;
    return options->keep_facts || options->phase || options->range || by == BY_RANGE ||
           by == BY_STACK || by == BY_LINE || by == BY_FUNCTION || by == BY_CALL || by == BY_PHASE;
}

static void weigh(struct scales *scales)
{
    const struct trace *trace = scales->trace;
    trace_each(ref, trace, TRACE_CALL)
        weigh_call(scales, trace_body(trace, ref, TRACE_CALL));
    trace_each(ref, trace, TRACE_CONTEXT)
        weigh_context(scales, trace_body(trace, ref, TRACE_CONTEXT));
    trace_each(ref, trace, TRACE_GRAPH)
        weigh_graph(scales, ref);
    trace_each(ref, trace, TRACE_COUNTERS)
        weigh_cells(scales, trace_body(trace, ref, TRACE_COUNTERS));
    trace_each(ref, trace, TRACE_GPU_TIME)
        weigh_time(scales, trace_body(trace, ref, TRACE_GPU_TIME));
    weigh_events(scales, TRACE_LOAD);
    weigh_events(scales, TRACE_COMPILE);
    weigh_lines(scales);
    weigh_parts(scales);
    weigh_texts(scales);
}

const char *intake_check_limits(struct intake *intake)
{
    const struct trace *trace = &intake->trace;
    struct scales scales = {intake, trace,
                            must(calloc(trace->successors.count + 1, sizeof(struct reach))),
                            .program_length = strlen(intake->program_path),
                            .unrolls = needs_contexts(&intake->census->options)};
    weigh(&scales);
    free(scales.reaches);
    index_free(&scales.namesakes);

    if (scales.deepest > DEEPEST_CONTEXT)
        return "damaged: its ranges and frames nest more than 2,048 deep";
    if (scales.text > expansion_allowed(trace->size))
        return "past the reader's limit: it names its texts too many times over";
    if (scales.steps > LEAST_STEPS + STEPS_PER_BYTE * trace->size || scales.steps > MOST_STEPS)
        return scales.unrolls
                   ? "past the reader's limit: its graphs, ranges and stacks multiply "
                     "out too far; try `kprof report` with no options"
                   : "past the reader's limit: its graphs, links or lists multiply out too far";
    return NULL;
}
