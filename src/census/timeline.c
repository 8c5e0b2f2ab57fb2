#include "census/timeline.h"

#include "census/internal.h"

struct walk {
    struct intake intake;
    const struct timeline_visitor *visitor;
    struct index subjects;
    int64_t clock_start_ns;
};

const char *moment_kind_name(enum moment_kind kind)
{
    static const char *const names[] = {"launch", "graph launch", "range",
                                        "mark",   "operation",    "kernel"};
    return names[kind];
}

/* A running process may have met kernels since the census. */
static struct subject of_kernel(struct intake *intake, enum moment_kind kind, trace_ref symbol)
{
    const char *text = intake_text(intake, symbol);
    const struct kernel *kernel =
        index_pointer(&intake->census->kernel_of_symbol, digest_of_pointer(text));
    return (struct subject){.kind = kind, .name = kernel ? kernel->label : text, .kernel = kernel};
}

/* With no name for what cannot be told. */
static struct subject describe(struct intake *intake, trace_ref ref)
{
    const struct trace *trace = &intake->trace;
    const struct trace_gpu_time *time = trace_body(trace, ref, TRACE_GPU_TIME);
    const struct trace_cell *cell = intake_cell(intake, time ? time->cell : ref);
    trace_ref subject = cell ? cell->subject : 0;
    const struct trace_kernel *kernel = trace_body(trace, subject, TRACE_KERNEL);
    const struct trace_context *node = trace_body(trace, subject, TRACE_CONTEXT);
    const struct trace_operation *operation = trace_body(trace, subject, TRACE_OPERATION);

    if (time || kernel)
        return of_kernel(intake, time ? MOMENT_KERNEL : MOMENT_LAUNCH,
                         kernel ? kernel->symbol : time->symbol);
    if (trace_body(trace, subject, TRACE_GRAPH))
        return (struct subject){.kind = MOMENT_REPLAY, .name = "graph launch"};
    if (node)
        return (struct subject){.kind =
                                    node->kind == TRACE_CONTEXT_MARK ? MOMENT_MARK : MOMENT_RANGE,
                                .name = node->name ? intake_text(intake, node->name) : "other"};
    if (!operation || operation->kind >= TRACE_OPERATION_KINDS)
        return (struct subject){0};
    return (struct subject){
        .kind = MOMENT_OPERATION,
        .name = text_pool_take(&intake->census->texts,
                               text_format("%s (%s)", operation_name(operation->kind),
                                           operation_detail(operation->kind)))};
}

static struct subject *subject_at(struct walk *walk, trace_ref ref)
{
    union index_value *slot = SLOT(&walk->subjects, ref_key(ref));
    if (!slot->pointer) {
        struct subject *subject = NEW(struct subject);
        *subject = describe(&walk->intake, ref);
        slot->pointer = subject;
    }
    return ((struct subject *)slot->pointer)->name ? slot->pointer : NULL;
}

static int64_t since_run_start(const struct walk *walk, uint64_t ns)
{
    uint64_t start = walk->intake.census->started_ns;
    return ns > start && ns - start < INT64_MAX / 4 ? (int64_t)(ns - start) : 0;
}

static int64_t time_at(const struct walk *walk, uint64_t ticks, double more)
{
    double since = (double)(int64_t)(ticks - walk->intake.clock.at_ticks) + more;
    return walk->clock_start_ns + (int64_t)intake_ns(&walk->intake, since);
}

static void visit_thread(struct walk *walk, const struct trace_events *block)
{
    const char *name = intake_text(&walk->intake, block->name);
    struct moment moment = {.tid = block->tid, .thread_name = name ? name : ""};
    uint64_t base = 0;
    for (const struct trace_tick_event *event = block->events;
         event < block->events + block->count && event->cell; event++) {
        if (event->cell == TRACE_NEW_BASE) {
            base = event->offset | (uint64_t)event->duration_bits << 32;
        } else if ((moment.subject = subject_at(walk, event->cell))) {
            float ticks;
            memcpy(&ticks, &event->duration_bits, sizeof ticks);
            moment.start_ns = time_at(walk, base + event->offset, 0);
            /* From its end, so that rounding cannot push it out of the range around it. */
            int64_t duration = time_at(walk, base + event->offset, ticks) - moment.start_ns;
            moment.duration_ns = event->duration_bits == TRACE_STILL_OPEN ? -1
                                 : duration > 0                           ? duration
                                                                          : 0;
            moment.id = ((const char *)event - walk->intake.trace.bytes) / TRACE_EVENT_ALIGN;
            walk->visitor->moment(walk->visitor->data, &moment);
        }
    }
}

static void visit_gpu(struct walk *walk, const struct trace_gpu_events *block)
{
    for (const struct trace_gpu_event *event = block->events;
         event < block->events + block->count && event->time; event++) {
        float ns = event->duration_ns;
        struct moment moment = {.subject = subject_at(walk, event->time),
                                .start_ns = since_run_start(walk, event->start_ns),
                                .duration_ns = ns > 0 && ns < 1e18F ? (int64_t)ns : 0,
                                .device = event->device,
                                .stream = event->stream,
                                .launch_id = event->launch};
        if (moment.subject)
            walk->visitor->moment(walk->visitor->data, &moment);
    }
}

const char *timeline_visit(struct census *census, struct process *process,
                           const struct timeline_visitor *visitor)
{
    struct walk walk = {.intake = {.census = census, .process = process}, .visitor = visitor};
    const char *refusal = process->facts.timeline ? intake_open(&walk.intake, process->path) : NULL;
    if (refusal || !process->facts.timeline)
        return refusal;
    const struct trace *trace = &walk.intake.trace;
    walk.clock_start_ns = since_run_start(&walk, walk.intake.clock.at_ns);
    trace_each(ref, trace, TRACE_EVENTS) {
        visit_thread(&walk, trace_body(trace, ref, TRACE_EVENTS));
        visitor->progress(visitor->data, (double)ref * TRACE_ALIGN / (double)trace->size);
    }
    trace_each(ref, trace, TRACE_GPU_EVENTS)
        visit_gpu(&walk, trace_body(trace, ref, TRACE_GPU_EVENTS));

    for (size_t i = 0; i < walk.subjects.capacity; i++) {
        struct subject *subject = walk.subjects.slots[i].value.pointer;
        if (subject)
            free(subject->memo);
        free(subject);
    }
    index_free(&walk.subjects);
    intake_close(&walk.intake);
    return NULL;
}
