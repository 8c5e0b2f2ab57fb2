/* Takes in GPU times, and the copies, memsets, allocations and waits. */
#include "census/internal.h"

void gpu_time_merge(struct gpu_time *sum, const struct gpu_time *more)
{
    if (!more->count)
        return;
    if (!sum->count || more->min_ns < sum->min_ns)
        sum->min_ns = more->min_ns;
    if (more->max_ns > sum->max_ns)
        sum->max_ns = more->max_ns;
    add_to(&sum->count, more->count);
    add_to(&sum->total_ns, more->total_ns);
}

void amounts_merge(struct amounts *sum, const struct amounts *more)
{
    add_to(&sum->count, more->count);
    add_to(&sum->bytes, more->bytes);
    add_to(&sum->host_ns, more->host_ns);
}

uint64_t intake_ns(const struct intake *intake, double ticks)
{
    double ns = ticks * intake->clock.ns_per_tick;
    return ns > 0 && ns < (double)(INT64_MAX / 2) ? (uint64_t)(ns + 0.5) : 0;
}

const struct trace_cell *intake_cell(struct intake *intake, trace_ref ref)
{
    const struct trace *trace = &intake->trace;
    if (!intake->has_cells) {
        intake->has_cells = true;
        trace_each(block_ref, trace, TRACE_COUNTERS) {
            const struct trace_counters *block = trace_body(trace, block_ref, TRACE_COUNTERS);
            for (const struct trace_cell *cell = block->cells; cell < block->cells + block->count;
                 cell++)
                if (cell->subject)
                    SLOT(&intake->cells,
                         digest_of_number(((const char *)cell - trace->bytes) / TRACE_ALIGN))
                        ->pointer = (void *)cell;
        }
    }
    return index_pointer(&intake->cells, digest_of_number(ref));
}

void intake_operation(struct intake *intake, const struct trace_cell *cell)
{
    const struct trace_operation *operation =
        trace_body(&intake->trace, cell->subject, TRACE_OPERATION);
    if (!operation || operation->kind >= TRACE_OPERATION_KINDS) {
        intake->dangling |= !operation;
        return;
    }
    const struct trace_amounts *record = (const struct trace_amounts *)(cell + 1);
    struct sighting sighting = {
        .cell = cell,
        .operation = operation->kind,
        .amounts = {cell->count, record->bytes, intake_ns(intake, (double)record->ticks)}};
    amounts_merge(&intake->census->operations[operation->kind], &sighting.amounts);
    group_sighting(intake, &sighting);
    evidence_of_operation(intake, &sighting, record->after_launches);
}

static void add_time(struct intake *intake, struct sighting sighting)
{
    if (!intake_in_scope(intake, sighting.cell->context, sighting.capture))
        return;
    gpu_time_merge(&intake->census->gpu, &sighting.gpu);
    gpu_time_merge(&sighting.variant->gpu, &sighting.gpu);
    gpu_time_merge(&sighting.variant->kernel->gpu, &sighting.gpu);
    group_sighting(intake, &sighting);
    evidence_of_time(intake, &sighting);
}

static bool entry_fits(struct intake *intake, const struct trace_graph_entry *entry,
                       const struct trace_gpu_time *record, bool by_shape)
{
    const struct trace_kernel *kernel = trace_body(&intake->trace, entry->kernel, TRACE_KERNEL);
    return kernel && kernel->symbol == record->symbol &&
           (!by_shape || entry->shape == record->shape);
}

static uint64_t share_of(uint64_t amount, uint64_t from, uint64_t to, uint64_t whole)
{
    return (uint64_t)((unsigned __int128)amount * to / whole -
                      (unsigned __int128)amount * from / whole);
}

/* CUPTI does not say which node of a graph a record is of. Nodes of one kernel and shape that were
 * captured in different contexts share their time evenly. False when no entry fits. */
static bool spread_over_graph(struct intake *intake, const struct trace_graph *graph,
                              const struct trace_gpu_time *record, struct sighting whole,
                              bool by_shape)
{
    uint64_t nodes = 0;
    for (uint32_t i = 0; i < graph->count; i++)
        nodes +=
            entry_fits(intake, &graph->entries[i], record, by_shape) ? graph->entries[i].times : 0;
    uint64_t done = 0;
    for (const struct trace_graph_entry *entry = graph->entries; done < nodes; entry++) {
        if (!entry_fits(intake, entry, record, by_shape))
            continue;
        struct sighting part = whole;
        part.variant = intake_variant(intake, entry->kernel);
        part.shape = entry->shape;
        part.capture = entry->context;
        part.gpu.count = share_of(whole.gpu.count, done, done + entry->times, nodes);
        /* Time follows the count, so that none goes to an entry with no record. */
        uint64_t counted = share_of(whole.gpu.count, 0, done, nodes);
        part.gpu.total_ns =
            share_of(whole.gpu.total_ns, counted, counted + part.gpu.count, whole.gpu.count);
        done += entry->times;
        if (part.variant && part.gpu.count)
            add_time(intake, part);
    }
    return nodes;
}

static uint64_t capped(uint64_t number)
{
    return number < INT64_MAX ? number : INT64_MAX;
}

static void add_record(struct intake *intake, const struct trace_gpu_time *record)
{
    static const struct trace_cell nowhere;
    struct kernel *named = intake_kernel(intake, record->symbol);
    if (named) {
        add_to(&named->cupti_records, record->count);
        add_to(&named->cupti_records, record->unfinished);
    }
    add_to(&intake->census->unfinished, record->unfinished);
    if (!record->count)
        return;

    const struct trace_cell *cell = intake_cell(intake, record->cell);
    const struct trace_graph *graph =
        cell ? trace_body(&intake->trace, cell->subject, TRACE_GRAPH) : NULL;
    struct sighting sighting = {.variant = cell ? intake_variant(intake, cell->subject) : NULL,
                                .cell = cell ? cell : &nowhere,
                                .shape = cell && !graph ? cell->shape : record->shape,
                                .from_graph = graph,
                                .gpu = {capped(record->count), capped(record->total_ns),
                                        capped(record->min_ns), capped(record->max_ns)}};
    if (graph && (spread_over_graph(intake, graph, record, sighting, true) ||
                  spread_over_graph(intake, graph, record, sighting, false)))
        return;
    add_to(&intake->census->untied, cell ? 0 : record->count);
    if (!sighting.variant && named) {
        sighting.variant = NEW(struct variant);
        sighting.variant->kernel = named;
        *APPEND(&intake->census->variants) = sighting.variant;
    }
    if (sighting.variant)
        add_time(intake, sighting);
}

void intake_gpu_times(struct intake *intake)
{
    trace_each(ref, &intake->trace, TRACE_GPU_TIME)
        add_record(intake, trace_body(&intake->trace, ref, TRACE_GPU_TIME));
}
