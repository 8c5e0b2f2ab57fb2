/* Reads a process's fault, the calls that its threads are in, and its unfinished launches. */
#include "base/clock.h"
#include "census/load/contexts.h"
#include "census/load/stages.h"

enum {
    FIRST_FAULT_OF_KERNEL = 700 /* lower codes come from the hardware */
};

/* One kernel of a cell's last launch. */
struct unfinished {
    struct kernel *kernel;
    trace_ref config, capture;
    const struct trace_cell *cell; /* NULL for a kernel that was counted without one */
    uint64_t ticks;
    size_t order;
    bool from_graph;
};

typedef VECTOR(struct unfinished) unfinished_list;
typedef VECTOR(const struct trace_cell *) cell_list;

static const struct trace_last_launch *last_of(const struct trace_cell *cell)
{
    return (const struct trace_last_launch *)(cell + 1);
}

static cell_list launch_cells(const struct trace *trace)
{
    cell_list cells = {0};
    trace_each(ref, trace, TRACE_COUNTERS) {
        const struct trace_counters *block = trace_body(trace, ref, TRACE_COUNTERS);
        for (uint32_t i = 0; i + 1 < block->count; i++)
            if (block->cells[i].subject && trace_has_last_launch(block->cells[i].outcome))
                *APPEND(&cells) = &block->cells[i];
    }
    return cells;
}

static struct site site_of_launch(struct reader *reader, const struct trace_cell *cell,
                                  trace_ref capture, const struct kernel *kernel)
{
    struct site site = {line_of_context(reader, cell->context, capture, kernel),
                        range_of_context(reader, cell->context, capture), false};
    if (!site.line) {
        site.line = line_of_context(reader, last_of(cell)->first_stack, 0, kernel);
        site.is_first_line = site.line && cell->count > !last_of(cell)->entered_ticks;
    }
    return site;
}

struct thread_call thread_call_of(struct reader *reader, trace_ref name, struct trace_thread thread,
                                  struct trace_site site, uint64_t ticks)
{
    uint64_t at_ns = reader_time(reader, ticks);
    uint64_t seen_ns = reader->process->last.seen_ns;
    struct thread_call call = {.name = reader_name(reader, name),
                               .thread_name = reader_text(reader, thread.name),
                               .tid = thread.tid,
                               .site.line = line_of_context(reader, site.stack, 0, NULL),
                               .site.range = range_of_site(reader, site),
                               .at_ns = at_ns,
                               .ns = !seen_ns          ? COUNT_UNKNOWN
                                     : seen_ns > at_ns ? seen_ns - at_ns
                                                       : 0};
    reader_spend_text(reader, call.name);
    reader_spend_text(reader, call.thread_name);
    return call;
}

/* The fast path of a launch records no function name. */
static struct thread_call launch_call_of(struct reader *reader, const struct trace_cell *cell,
                                         uint64_t ticks)
{
    const struct trace_thread *thread = trace_body(&reader->trace, cell->thread, TRACE_THREAD);
    struct thread_call call = thread_call_of(reader, 0, thread ? *thread : (struct trace_thread){0},
                                             (struct trace_site){0}, ticks);
    call.kernel = cell->outcome == TRACE_RAN ? reader_kernel_at(reader, cell->subject) : NULL;
    call.name =
        text_pool_add(&reader->census->texts, call.kernel ? "cuLaunchKernel" : "cuGraphLaunch");
    call.site = site_of_launch(reader, cell, 0, call.kernel);
    return call;
}

static int oldest_call_first(const void *left, const void *right)
{
    return most_first(((const struct thread_call *)right)->at_ns,
                      ((const struct thread_call *)left)->at_ns);
}

/* The launch cell of a call that a thread is in, or NULL. */
static const struct trace_cell *cell_in(struct reader *reader, const struct trace_thread_call *call)
{
    const struct trace_cell *cell =
        call->is_inside && call->cell ? reader_cell(reader, call->cell) : NULL;
    return cell && trace_has_last_launch(cell->outcome) &&
                   (const char *)(cell + 2) <= reader->trace.bytes + reader->trace.size
               ? cell
               : NULL;
}

static struct thread_call blocked_call_of(struct reader *reader,
                                          const struct trace_thread_call *record)
{
    struct thread_call call =
        thread_call_of(reader, record->call, record->thread, record->site, record->ticks);
    const struct trace_cell *cell = cell_in(reader, record);
    call.longest_sync_ns = reader_ns(reader, (double)record->longest_sync_ticks);
    if (cell) {
        struct thread_call launch = launch_call_of(reader, cell, record->ticks);
        call.kernel = launch.kernel;
        if (!call.site.line) {
            call.site = launch.site;
            call.site.is_first_line = call.site.line;
        }
    }
    return call;
}

/* A process that exits well may leave a helper thread behind in a call. */
static void read_blocked(struct reader *reader, const cell_list *cells)
{
    struct process *process = reader->process;
    if (has_ended_well(process))
        return;
    trace_each(ref, &reader->trace, TRACE_THREAD_CALL) {
        const struct trace_thread_call *call = trace_body(&reader->trace, ref, TRACE_THREAD_CALL);
        if (call->is_inside && reader_spend(reader, LOOKUP_STEPS))
            *APPEND(&process->last.blocked) = blocked_call_of(reader, call);
    }
    vector_each(cell, cells)
        if (last_of(*cell)->entered_ticks && reader_spend(reader, LOOKUP_STEPS))
            *APPEND(&process->last.blocked) =
                launch_call_of(reader, *cell, last_of(*cell)->entered_ticks);
    vector_sort(&process->last.blocked, oldest_call_first);
}

static void read_last_call(struct reader *reader, const cell_list *cells)
{
    struct last_state *last = &reader->process->last;
    const struct trace_cell *launch = NULL;
    vector_each(cell, cells) {
        uint64_t ticks = last_of(*cell)->ticks;
        const struct trace_thread *thread =
            trace_body(&reader->trace, (*cell)->thread, TRACE_THREAD);
        uint64_t *latest =
            &SLOT(&reader->last_launch_of_thread, digest_of_number(thread ? thread->tid : 0))
                 ->number;
        *latest = ticks > *latest ? ticks : *latest;
        launch = ticks && (!launch || ticks > last_of(launch)->ticks) ? *cell : launch;
    }
    uint64_t launch_ticks = launch ? last_of(launch)->ticks : 0;
    last->last_launch_ns = reader_time(reader, launch_ticks);
    last->first_launch_ns = reader->history.root ? reader->history.root->first_launch_ns : 0;

    /* A line may need debug information, which a report of a healthy run does not read. */
    if (!reader->census->options.keep_last_calls)
        return;
    const struct trace_thread_call *other = NULL;
    trace_each(ref, &reader->trace, TRACE_THREAD_CALL) {
        const struct trace_thread_call *call = trace_body(&reader->trace, ref, TRACE_THREAD_CALL);
        if (!call->is_inside && call->ticks > (other ? other->ticks : launch_ticks))
            other = call;
    }
    if (other)
        last->last_call =
            thread_call_of(reader, other->call, other->thread, other->site, other->ticks);
    else if (launch)
        last->last_call = launch_call_of(reader, launch, launch_ticks);
}

static uint64_t synced_ticks(const struct trace *trace, trace_ref ref)
{
    const struct trace_synced *synced = trace_body(trace, ref, TRACE_SYNCED);
    return synced ? synced->ticks : 0;
}

static void add_unfinished(unfinished_list *list, struct unfinished launch)
{
    launch.order = list->count;
    if (launch.kernel)
        *APPEND(list) = launch;
}

/* `entered_ticks` is 0 unless a thread is inside a launch of this cell. */
static void add_cell(struct reader *reader, unfinished_list *list, const struct trace_cell *cell,
                     uint64_t entered_ticks)
{
    const struct trace *trace = &reader->trace;
    const struct trace_last_launch *last = last_of(cell);
    if (!entered_ticks && (last->ticks < synced_ticks(trace, last->stream) ||
                           last->ticks < synced_ticks(trace, last->cuda_context)))
        return;
    uint64_t ticks = entered_ticks ?: last->ticks;
    const struct trace_graph *graph = trace_body(trace, cell->subject, TRACE_GRAPH);
    if (!graph)
        add_unfinished(list,
                       (struct unfinished){reader_kernel_at(reader, cell->subject), cell->config, 0,
                                           cell, ticks, 0, cell->outcome == TRACE_RAN_IN_GRAPH});
    for (uint32_t i = 0; graph && i < graph->count && reader_spend(reader, LOOKUP_STEPS); i++) {
        const struct trace_graph_entry *entry = &graph->entries[i];
        add_unfinished(list,
                       (struct unfinished){reader_kernel_at(reader, entry->kernel), entry->config,
                                           entry->context, cell, ticks, 0, true});
    }
}

static int earliest_launch_first(const void *left, const void *right)
{
    const struct unfinished *a = left;
    const struct unfinished *b = right;
    return most_first(b->ticks, a->ticks) ?: most_first(b->order, a->order);
}

static struct suspect_launch describe(struct reader *reader, const struct unfinished *launch)
{
    const struct trace_launch_config *config =
        trace_body(&reader->trace, launch->config, TRACE_LAUNCH_CONFIG);
    struct suspect_launch described = {.from_graph = launch->from_graph};
    if (config)
        described.config = *config;
    if (launch->cell)
        described.site = site_of_launch(reader, launch->cell, launch->capture, launch->kernel);
    return described;
}

/* This goes back in time, so that of equal launches the last one stays. */
static void group_by_kernel(struct reader *reader, const unfinished_list *list)
{
    struct last_state *last = &reader->process->last;
    struct index positions = {0};
    struct index seen = {0};
    for (size_t i = list->count; i-- > 0 && reader_spend(reader, LOOKUP_STEPS);) {
        const struct unfinished *launch = &list->items[i];
        struct suspect *suspect =
            ITEM_FOR(&last->suspects, &positions, digest_of_pointer(launch->kernel));
        if (!suspect->kernel)
            *suspect =
                (struct suspect){launch->kernel, .at_ns = reader_time(reader, launch->ticks)};
        struct suspect_launch described = describe(reader, launch);
        const uint64_t key[] = {(uintptr_t)launch->kernel, launch->config,
                                (uintptr_t)described.site.line, (uintptr_t)described.site.range,
                                described.from_graph};
        if (set_add(&seen, key, sizeof key))
            *APPEND(&suspect->launches) = described;
    }
    index_free(&positions);
    index_free(&seen);
    vector_reverse(&last->suspects);
    vector_each(suspect, &last->suspects)
        vector_reverse(&suspect->launches);
}

static void read_suspects(struct reader *reader, const cell_list *cells)
{
    unfinished_list list = {0};
    /* A full trace has no time for these, so no sync clears them. */
    trace_each(ref, &reader->trace, TRACE_KERNEL) {
        const struct trace_kernel *record = trace_body(&reader->trace, ref, TRACE_KERNEL);
        if (record->without_cell || record->without_cell_in_graphs)
            add_unfinished(&list, (struct unfinished){reader_kernel_at(reader, ref),
                                                      .from_graph = !record->without_cell});
    }
    vector_each(cell, cells)
        add_cell(reader, &list, *cell, last_of(*cell)->entered_ticks);
    trace_each(ref, &reader->trace, TRACE_THREAD_CALL) {
        const struct trace_thread_call *call = trace_body(&reader->trace, ref, TRACE_THREAD_CALL);
        const struct trace_cell *cell = cell_in(reader, call);
        if (cell && reader_spend(reader, LOOKUP_STEPS))
            add_cell(reader, &list, cell, call->ticks);
    }
    vector_sort(&list, earliest_launch_first);
    group_by_kernel(reader, &list);
    free(list.items);
}

static bool has_shape(const struct suspect_launch *launch, const struct trace_launch_config *config)
{
    const struct trace_launch_config *own = &launch->config;
    return !config->grid[0] || !own->grid[0] ||
           (memcmp(own->grid, config->grid, sizeof own->grid) == 0 &&
            (!own->block[0] || memcmp(own->block, config->block, sizeof own->block) == 0));
}

static void take_culprit_from_dump(struct reader *reader)
{
    struct process *process = reader->process;
    struct culprit *culprit = &process->last.culprit;
    culprit->kernel =
        census_kernel(reader->census, text_pool_add(&reader->census->texts, process->dump.symbol));
    vector_each(suspect, &process->last.suspects)
        vector_each(launch, &suspect->launches)
            if (suspect->kernel == culprit->kernel && has_shape(launch, &process->dump.config))
                *APPEND(&culprit->launches) = *launch;
    /* The driver aborts inside a blocking launch, and a first launch has no cell yet. */
    vector_each(call, &process->last.blocked)
        if (!culprit->launches.count && !call->kernel && strstr(call->name, "Launch"))
            *APPEND(&culprit->launches) = (struct suspect_launch){process->dump.config, call->site,
                                                                  strstr(call->name, "Graph")};
}

/* Under CUDA_LAUNCH_BLOCKING, the guilty launch itself returns the error. But so does an innocent
 * one after an error of the hardware, or of a graph that no sync has waited for. */
static void take_culprit_from_launch(struct reader *reader)
{
    struct last_state *last = &reader->process->last;
    if (last->suspects.count != 1 || last->error < FIRST_FAULT_OF_KERNEL)
        return;
    trace_each(ref, &reader->trace, TRACE_FAILED_LAUNCH) {
        const struct trace_failed_launch *failed =
            trace_body(&reader->trace, ref, TRACE_FAILED_LAUNCH);
        if (!(failed->flags & TRACE_FAILED_ON_GPU) || !strstr(last->surfaced.name, "Launch"))
            continue;
        last->culprit.kernel = reader_kernel(reader, failed->symbol);
        break;
    }
    vector_each(suspect, &last->suspects) {
        if (suspect->kernel != last->culprit.kernel)
            continue;
        struct suspect_launch *launch = APPEND(&last->culprit.launches);
        *launch = suspect->launches.items[suspect->launches.count - 1];
        if (last->surfaced.site.line)
            launch->site = last->surfaced.site;
    }
}

static void read_fault(struct reader *reader)
{
    const struct trace *trace = &reader->trace;
    struct process *process = reader->process;
    const struct trace_fault *fault = trace_first(trace, TRACE_FAULT);
    process->last.error = (int)trace->header.tallies[TRACE_TALLY_FAULT] ?: process->dump.error;
    if (!process->last.error && process->dump.path)
        process->last.error = UNKNOWN_FAULT;
    if (fault)
        process->last.surfaced =
            thread_call_of(reader, fault->call, fault->thread, fault->site, fault->ticks);
}

void read_last_state(struct reader *reader)
{
    const struct trace *trace = &reader->trace;
    struct process *process = reader->process;
    struct last_state *last = &process->last;
    const struct trace_ending *ending = trace_first(trace, TRACE_ENDING);
    if (!ending)
        return;
    last->is_recorded = true;
    last->signal = ending->signal;
    add_to(&last->seen_ns, process->ended == ENDED_RUNNING ? clock_ns(CLOCK_REALTIME)
                           : process->ended == ENDED_EXIT  ? reader->history.end_ns
                                                           : ending->at_ns);
    cell_list cells = launch_cells(trace);
    read_fault(reader);
    read_blocked(reader, &cells);
    read_last_call(reader, &cells);
    last->has_paused = trace->header.gaps & TRACE_GAP_PAUSED;
    if (last->error || (!has_ended_well(process) && reader->census->options.keep_last_calls))
        read_suspects(reader, &cells);
    if (process->dump.symbol)
        take_culprit_from_dump(reader);
    else if (last->surfaced.name)
        take_culprit_from_launch(reader);
    free((void *)cells.items);
}
