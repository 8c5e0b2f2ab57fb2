/* Walks through the timeline of a process: its launches, ranges, operations and GPU kernels. */
#include "census/load/timeline.h"

#include "census/load/folding.h"
#include "census/load/stages.h"
#include "census/load/words.h"

#include <inttypes.h>

enum {
    PROGRESS_STEP = 4096,
    IDS_PER_SLOT = sizeof(struct trace_tick_event) / TRACE_EVENT_ALIGN,
    CLOCKS_DIFFER_NS = 1000000
};

/* A run is the events of one block whose times count from one base time. */
struct event_run {
    const struct trace_events *block;
    const struct trace_tick_event *first, *end;
    uint64_t base;
    uint32_t first_id; /* ids grow in the order of the visit */
};

struct walk {
    struct reader reader;
    const struct timeline_visitor *visitor;
    struct index subjects;
    VECTOR(struct event_run) event_runs; /* in the file's order */
    bool reuses_blocks;
    int64_t clock_start_ns;
    int64_t from_ns, to_ns; /* the stretch of --last, since the run's start */
    uint64_t bytes_done, unreadable;
};

const char *event_kind_name(enum event_kind kind)
{
    static const char *const names[] = {"launch",    "graph launch", "range", "mark",
                                        "operation", "call",         "kernel"};
    return names[kind];
}

/* Returns NULL for a kernel that a running process defined after the census was made. */
static struct kernel *kernel_named(struct reader *reader, trace_ref symbol)
{
    return index_pointer(&reader->census->scratch->kernel_of_symbol,
                         digest_of_pointer(reader_text(reader, symbol)));
}

static struct event_subject of_kernel(struct reader *reader, enum event_kind kind, trace_ref symbol)
{
    struct kernel *kernel = kernel_named(reader, symbol);
    return (struct event_subject){.kind = kind,
                                  .name = kernel ? kernel->label : reader_text(reader, symbol),
                                  .kernel = kernel,
                                  .is_hidden = !census_shows(reader->census, kernel)};
}

static struct event_subject of_graph(struct reader *reader, const struct trace_graph *graph)
{
    bool is_shown = !reader->census->options.filter;
    for (uint32_t i = 0; !is_shown && i < graph->count; i++) {
        const struct trace_kernel *kernel =
            trace_body(&reader->trace, graph->entries[i].kernel, TRACE_KERNEL);
        is_shown = kernel && census_shows(reader->census, kernel_named(reader, kernel->symbol));
    }
    return (struct event_subject){
        .kind = EVENT_REPLAY, .name = "graph launch", .is_hidden = !is_shown};
}

/* The result has no name if the trace does not say what `ref` is. */
static struct event_subject describe(struct reader *reader, trace_ref ref)
{
    const struct trace *trace = &reader->trace;
    const struct trace_gpu_time *time = trace_body(trace, ref, TRACE_GPU_TIME);
    const struct trace_cell *cell = reader_cell(reader, time ? time->cell : ref);
    trace_ref subject = cell ? cell->subject : 0;
    const struct trace_kernel *kernel = trace_body(trace, subject, TRACE_KERNEL);
    const struct trace_graph *graph = trace_body(trace, subject, TRACE_GRAPH);
    const struct trace_context *node = trace_body(trace, subject, TRACE_CONTEXT);
    const struct trace_call *call = trace_body(trace, subject, TRACE_CALL);
    const struct trace_operation *operation = trace_body(trace, subject, TRACE_OPERATION);

    if (time || kernel)
        return of_kernel(reader, time ? EVENT_KERNEL : EVENT_LAUNCH,
                         kernel ? kernel->symbol : time->symbol);
    if (graph)
        return of_graph(reader, graph);
    if (call)
        return (struct event_subject){.kind = EVENT_CALL, .name = reader_text(reader, call->name)};
    if (node)
        return (struct event_subject){
            .kind = node->kind == TRACE_CONTEXT_MARK ? EVENT_MARK : EVENT_RANGE,
            .name = node->name ? reader_text(reader, node->name) : "other"};
    if (!operation || operation->kind >= TRACE_OPERATION_KINDS)
        return (struct event_subject){0};
    return (struct event_subject){
        .kind = EVENT_OPERATION,
        .is_hidden = reader->census->options.filter,
        .name = text_pool_take(&reader->census->texts,
                               text_format("%s (%s)", operation_name(operation->kind),
                                           operation_detail(operation->kind)))};
}

static bool is_in_scope(struct reader *reader, trace_ref ref)
{
    const struct trace_gpu_time *time = trace_body(&reader->trace, ref, TRACE_GPU_TIME);
    const struct trace_cell *cell = reader_cell(reader, time ? time->cell : ref);
    if (cell && cell->outcome == TRACE_ENTERED)
        return reader->census->options.phase || scope_includes(reader, cell->subject, 0);
    return scope_includes(reader, cell ? cell->context : 0, 0);
}

static struct event_subject *subject_at(struct walk *walk, trace_ref ref, bool on_gpu)
{
    union index_value *slot = SLOT(&walk->subjects, digest_of_number(ref));
    if (!slot->pointer) {
        struct event_subject *subject = NEW(struct event_subject);
        *subject = describe(&walk->reader, ref);
        subject->is_hidden |= !is_in_scope(&walk->reader, ref);
        slot->pointer = subject;
    }
    struct event_subject *subject = slot->pointer;
    return subject->name && (subject->kind == EVENT_KERNEL) == on_gpu ? subject : NULL;
}

static int64_t since_run_start(const struct walk *walk, uint64_t ns)
{
    uint64_t start = walk->reader.census->started_ns;
    return ns > start && ns - start < INT64_MAX / 4 ? (int64_t)(ns - start) : 0;
}

static int64_t time_at(const struct walk *walk, uint64_t ticks, double more)
{
    double since = (double)(int64_t)(ticks - walk->reader.clock.at_ticks) + more;
    return walk->clock_start_ns + (int64_t)reader_ns(&walk->reader, since);
}

static uint64_t halves_of(const struct trace_tick_event *event)
{
    return event->offset | (uint64_t)event->duration_bits << 32;
}

static void find_event_runs(struct walk *walk, const struct trace_events *block)
{
    struct event_run *run = NULL;
    for (const struct trace_tick_event *event = block->events;
         event < block->events + block->count && event->cell; event++) {
        if (event->cell == TRACE_NEW_BASE) {
            run = APPEND(&walk->event_runs);
            *run = (struct event_run){block, event + 1, event + 1, halves_of(event), 0};
        } else if (run) {
            run->end = event + 1;
        } else {
            walk->unreadable++;
        }
    }
}

static struct timeline_event host_event(struct walk *walk, const struct event_run *run,
                                        const struct trace_tick_event *event)
{
    uint64_t start = run->base + event->offset;
    struct timeline_event item = {.subject = subject_at(walk, event->cell, false),
                                  .start_ns = time_at(walk, start, 0),
                                  .duration_ns = -1,
                                  .tid = run->block->tid,
                                  .id = run->first_id + (event - run->first) * IDS_PER_SLOT};
    if (event->duration_bits == TRACE_STILL_OPEN)
        return item;
    float ticks;
    memcpy(&ticks, &event->duration_bits, sizeof ticks);
    /* The duration comes from the end time, so that rounding keeps it inside the outer range. */
    int64_t end_ns = event + 1 < run->end && event[1].cell == TRACE_EXACT_END
                         ? time_at(walk, halves_of(event + 1), 0)
                         : time_at(walk, start, ticks);
    item.duration_ns = end_ns > item.start_ns ? end_ns - item.start_ns : 0;
    return item;
}

/* Returns whether the event is in the stretch. A range, call or operation that lasts into the
 * stretch is cut to start with it, since it tells what the events inside it are for. */
static bool fit_to_stretch(const struct walk *walk, struct timeline_event *item)
{
    int64_t early_ns = walk->from_ns - item->start_ns;
    if (early_ns <= 0)
        return item->start_ns < walk->to_ns;
    enum event_kind kind = item->subject->kind;
    if ((kind != EVENT_RANGE && kind != EVENT_CALL && kind != EVENT_OPERATION) ||
        (item->duration_ns >= 0 && item->duration_ns <= early_ns))
        return false;
    item->start_ns = walk->from_ns;
    item->duration_ns -= item->duration_ns < 0 ? 0 : early_ns;
    return true;
}

static void show(struct walk *walk, struct timeline_event *item)
{
    if (!item->subject)
        walk->unreadable++;
    else if (!item->subject->is_hidden && fit_to_stretch(walk, item))
        walk->visitor->event(walk->visitor->data, item);
}

static void advance(struct walk *walk, size_t bytes)
{
    walk->bytes_done += bytes;
    walk->visitor->progress(walk->visitor->data,
                            (double)walk->bytes_done / (double)walk->reader.trace.size);
}

static void visit_run(struct walk *walk, const struct event_run *run)
{
    const char *name = reader_text(&walk->reader, run->block->name);
    for (const struct trace_tick_event *event = run->first; event < run->end; event++) {
        if (event->cell == TRACE_EXACT_END)
            continue;
        struct timeline_event item = host_event(walk, run, event);
        item.thread_name = name ? name : "";
        show(walk, &item);
    }
    advance(walk, (const char *)run->end - (const char *)run->first);
}

/* Orders blocks by their first base, and the runs of one block as in the file. */
static int compare_event_runs(const void *left, const void *right)
{
    const struct event_run *a = *(const struct event_run *const *)left;
    const struct event_run *b = *(const struct event_run *const *)right;
    int order = most_first(halves_of(b->block->events), halves_of(a->block->events));
    return order ? order : (a > b) - (a < b);
}

static void visit_cpu(struct walk *walk)
{
    VECTOR(struct event_run *) order = {0};
    vector_each(run, &walk->event_runs)
        *APPEND(&order) = run;
    if (walk->reuses_blocks)
        vector_sort(&order, compare_event_runs);
    uint32_t next_id = 1;
    vector_each(each, &order) {
        struct event_run *run = *each;
        size_t offset = (const char *)run->first - walk->reader.trace.bytes;
        run->first_id = walk->reuses_blocks ? next_id : offset / TRACE_EVENT_ALIGN;
        next_id += (run->end - run->first) * IDS_PER_SLOT;
        visit_run(walk, run);
    }
    free((void *)order.items);
}

static int compare_to_run(const void *event, const void *item)
{
    const struct event_run *run = item;
    return (event >= (const void *)run->end) - (event < (const void *)run->first);
}

/* A later event may have taken the place of the kernel's launch. */
static bool is_launch_of(const struct walk *walk, const struct trace_gpu_event *kernel,
                         trace_ref cell, int64_t start_ns)
{
    const struct trace_gpu_time *time =
        trace_body(&walk->reader.trace, kernel->time, TRACE_GPU_TIME);
    return time && time->cell == cell &&
           start_ns <= since_run_start(walk, kernel->start_ns) + CLOCKS_DIFFER_NS;
}

/* Returns false unless the kernel has a launch or graph launch that was visited. */
static bool find_launch(struct walk *walk, const struct trace_gpu_event *kernel,
                        struct timeline_event *launch)
{
    size_t offset = (size_t)kernel->launch * TRACE_EVENT_ALIGN;
    if (offset >= walk->reader.trace.size || !walk->event_runs.count)
        return false;
    const char *at = walk->reader.trace.bytes + offset;
    const struct event_run *run =
        bsearch(at, walk->event_runs.items, walk->event_runs.count, sizeof *run, compare_to_run);
    if (!run || (at - (const char *)run->first) % sizeof *run->first)
        return false;
    const struct trace_tick_event *event = (const void *)at;
    *launch = host_event(walk, run, event);
    if (walk->reuses_blocks && !is_launch_of(walk, kernel, event->cell, launch->start_ns))
        return false;
    return launch->subject && launch->subject->kind <= EVENT_REPLAY &&
           !launch->subject->is_hidden && fit_to_stretch(walk, launch);
}

static void visit_kernel(struct walk *walk, const struct trace_gpu_event *event)
{
    float ns = event->duration_ns;
    struct timeline_event launch;
    show(walk,
         &(struct timeline_event){.subject = subject_at(walk, event->time, true),
                                  .start_ns = since_run_start(walk, event->start_ns),
                                  .duration_ns = ns > 0 && ns < 1e18F ? (int64_t)ns : 0,
                                  .device = event->device,
                                  .stream = event->stream,
                                  .launch = find_launch(walk, event, &launch) ? &launch : NULL});
}

/* The events of a sorted block that are not yet visited. */
struct queue {
    struct trace_gpu_event *next, *end;
};

static int compare_starts(const void *left, const void *right)
{
    const struct trace_gpu_event *a = left;
    const struct trace_gpu_event *b = right;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static void sift_down(struct queue *heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && compare_starts(heap[child + 1].next, heap[child].next) < 0;
        if (compare_starts(heap[at].next, heap[child].next) <= 0)
            return;
        struct queue later = heap[at];
        heap[at] = heap[child];
        heap[child] = later;
    }
}

/* CUPTI's records come in no order. We sort each block in place and merge them, to save memory. */
static void visit_gpu(struct walk *walk)
{
    const struct trace *trace = &walk->reader.trace;
    VECTOR(struct queue) heap = {0};
    trace_each(ref, trace, TRACE_GPU_EVENTS) {
        struct trace_gpu_events *block = (void *)trace_body(trace, ref, TRACE_GPU_EVENTS);
        size_t count = 0;
        while (count < block->count && block->events[count].time)
            count++;
        qsort(block->events, count, sizeof *block->events, compare_starts);
        if (count)
            *APPEND(&heap) = (struct queue){block->events, block->events + count};
    }
    for (size_t i = heap.count / 2; i-- > 0;)
        sift_down(heap.items, heap.count, i);
    for (size_t done = 1; heap.count; done++) {
        visit_kernel(walk, heap.items->next++);
        if (heap.items->next == heap.items->end)
            *heap.items = heap.items[--heap.count];
        sift_down(heap.items, heap.count, 0);
        if (done % PROGRESS_STEP == 0)
            advance(walk, PROGRESS_STEP * sizeof(struct trace_gpu_event));
    }
    free(heap.items);
}

const char *timeline_visit(struct census *census, struct process *process,
                           const struct timeline_visitor *visitor)
{
    if (!process->record.timeline)
        return NULL;
    struct walk walk = {.reader = {.census = census, .process = process, .most_steps = UINT64_MAX},
                        .visitor = visitor};
    const char *error = reader_open(&walk.reader, process->path);
    if (error)
        return text_pool_take(&census->texts, text_format("%s: %s", process->path, error));
    const struct trace *trace = &walk.reader.trace;
    if (census->options.phase || census->options.range)
        fold_names(&walk.reader);
    walk.clock_start_ns = since_run_start(&walk, walk.reader.clock.at_ns);
    struct stretch stretch = census->options.stretch;
    walk.from_ns = since_run_start(&walk, stretch.from_ns);
    /* The last events of a finished process may seem to be after its end, as two clocks differ. */
    bool has_end = stretch.to_ns && stretch.to_ns < walk.reader.history.end_ns;
    walk.to_ns = has_end ? since_run_start(&walk, stretch.to_ns) : INT64_MAX;
    trace_each(ref, trace, TRACE_EVENTS)
        find_event_runs(&walk, trace_body(trace, ref, TRACE_EVENTS));
    walk.reuses_blocks = trace_next(trace, 0, TRACE_OVERWRITTEN);
    visit_cpu(&walk);
    visit_gpu(&walk);
    /* A running process may use what it defined after we read its header. */
    if (walk.unreadable && trace->liveness != TRACE_WRITER_ALIVE)
        census_note(census,
                    "%s does not say what %" PRIu64 " of its events were; they are left out.",
                    process->path, walk.unreadable);

    index_each(each, &walk.subjects) {
        struct event_subject *subject = each.slot->value.pointer;
        if (subject)
            free(subject->memo);
        free(subject);
    }
    index_free(&walk.subjects);
    free(walk.event_runs.items);
    reader_close(&walk.reader);
    return NULL;
}
