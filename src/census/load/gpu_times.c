/* Adds CUPTI's GPU times to the kernels, and to the contexts that launched them, and to memcpys. */
#include "census/load/stages.h"

static void add_time(struct reader *reader, struct activity activity)
{
    if (!reader_spend(reader, reader->listener->steps_per_activity) ||
        !scope_includes(reader, activity.cell->context, activity.capture))
        return;
    add_to_device(reader, &activity);
    add_to(&reader->watched_launches, activity.gpu.count);
    gpu_time_merge(&activity.variant->gpu, &activity.gpu);
    gpu_time_merge(&activity.variant->kernel->gpu, &activity.gpu);
    reader->listener->on_activity(reader, &activity);
    evidence_of_time(reader, &activity);
}

enum likeness {
    SAME_NAME = 1,
    SAME_CONFIG = 2
};

static bool entry_fits(struct reader *reader, const struct trace_graph_entry *entry,
                       const struct trace_gpu_time *record, unsigned likeness)
{
    const struct trace_kernel *kernel = trace_body(&reader->trace, entry->kernel, TRACE_KERNEL);
    return kernel && (!(likeness & SAME_NAME) || kernel->symbol == record->symbol) &&
           (!(likeness & SAME_CONFIG) || entry->config == record->config);
}

static uint64_t share_of(uint64_t amount, uint64_t from, uint64_t to, uint64_t whole)
{
    return (uint64_t)((unsigned __int128)amount * to / whole -
                      (unsigned __int128)amount * from / whole);
}

/* CUPTI does not say which node of a graph a record belongs to. So nodes with the same kernel and
 * launch configuration share the time evenly. Returns false when no node fits. */
static bool spread_over_graph(struct reader *reader, const struct trace_graph *graph,
                              const struct trace_gpu_time *record, struct activity whole,
                              unsigned likeness)
{
    uint64_t nodes = 0;
    for (uint32_t i = 0; i < graph->count; i++)
        nodes +=
            entry_fits(reader, &graph->entries[i], record, likeness) ? graph->entries[i].times : 0;
    uint64_t done = 0;
    for (const struct trace_graph_entry *entry = graph->entries; done < nodes; entry++) {
        if (!entry_fits(reader, entry, record, likeness))
            continue;
        struct activity part = whole;
        part.variant = reader_variant(reader, entry->kernel);
        part.config = entry->config;
        part.capture = entry->context;
        part.gpu.count = share_of(whole.gpu.count, done, done + entry->times, nodes);
        /* Time is shared like the count, so that an entry with no record gets no time. */
        uint64_t counted = share_of(whole.gpu.count, 0, done, nodes);
        part.gpu.total_ns =
            share_of(whole.gpu.total_ns, counted, counted + part.gpu.count, whole.gpu.count);
        done += entry->times;
        if (part.variant && part.gpu.count)
            add_time(reader, part);
    }
    return nodes;
}

static uint64_t capped(uint64_t number)
{
    return number < INT64_MAX ? number : INT64_MAX;
}

/* After an unload, CUPTI may give a new kernel the name of an old one. So a record belongs to the
 * launch that it is tied to, whatever its name. */
static void add_record(struct reader *reader, const struct trace_gpu_time *record)
{
    static const struct trace_cell nowhere;
    const struct trace_cell *cell = reader_cell(reader, record->cell);
    const struct trace_graph *graph =
        cell ? trace_body(&reader->trace, cell->subject, TRACE_GRAPH) : NULL;
    const struct variant *launched = cell ? reader_variant(reader, cell->subject) : NULL;
    struct kernel *named = launched ? launched->kernel : reader_kernel(reader, record->symbol);
    if (named) {
        add_to(&named->cupti_records, record->count);
        add_to(&named->cupti_records, record->unfinished);
    }
    add_to(&reader->census->missing.unfinished, record->unfinished);
    if (!record->count)
        return;

    struct activity activity = {.variant = cell ? reader_variant(reader, cell->subject) : NULL,
                                .cell = cell ? cell : &nowhere,
                                .config = cell && !graph ? cell->config : record->config,
                                .from_graph = graph,
                                .gpu = {.count = capped(record->count),
                                        capped(record->total_ns),
                                        capped(record->min_ns),
                                        capped(record->max_ns)}};
    if (graph && (spread_over_graph(reader, graph, record, activity, SAME_NAME | SAME_CONFIG) ||
                  spread_over_graph(reader, graph, record, activity, SAME_NAME)))
        return;
    /* A graph with flags runs kernels that it does not list. */
    if (graph && !graph->flags && record->config &&
        spread_over_graph(reader, graph, record, activity, SAME_CONFIG))
        return;
    add_to(&reader->census->missing.untied, cell ? 0 : record->count);
    if (!activity.variant && named) {
        activity.variant = NEW(struct variant);
        activity.variant->kernel = named;
        *APPEND(&reader->census->variants) = activity.variant;
    }
    if (activity.variant)
        add_time(reader, activity);
}

/* These records do not say where a memcpy was made, nor whether that was during a pause. */
static void read_memcpy_times(struct reader *reader)
{
    struct census *census = reader->census;
    if (counts_only_some(&census->options) || reader->trace.header.gaps & TRACE_GAP_PAUSED)
        return;
    trace_each(ref, &reader->trace, TRACE_MEMCPY_TIME) {
        const struct trace_memcpy_time *time = trace_body(&reader->trace, ref, TRACE_MEMCPY_TIME);
        if (time->direction > TRACE_MEMCPY_TO_PEER || time->memory >= TRACE_MEMORY_KINDS)
            continue;
        struct gpu_memcpys *sum =
            &census->gpu_memcpys[time->direction * TRACE_MEMORY_KINDS + time->memory];
        census->has_gpu_memcpys = true;
        sum->direction = time->direction;
        sum->memory = time->memory;
        add_to(&sum->count, time->count);
        add_to(&sum->bytes, time->bytes);
        add_to(&sum->gpu_ns, time->total_ns);
    }
}

void read_gpu_times(struct reader *reader)
{
    read_memcpy_times(reader);
    trace_each(ref, &reader->trace, TRACE_GPU_TIME)
        if (reader_spend(reader, 0))
            add_record(reader, trace_body(&reader->trace, ref, TRACE_GPU_TIME));
}
