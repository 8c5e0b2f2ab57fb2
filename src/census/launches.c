/* Adds up a trace's counters, and expands graph replays into their kernels. */
#include "census/internal.h"

enum {
    FEW_SHAPES = 8
};

struct variant *intake_variant(struct intake *intake, trace_ref ref)
{
    const struct trace_kernel *record = trace_body(&intake->trace, ref, TRACE_KERNEL);
    if (!record)
        return NULL;
    struct variant *variant = memo_of(intake, record)->made;
    struct kernel *kernel = variant ? NULL : intake_kernel(intake, record->symbol);
    if (kernel) {
        variant = NEW(struct variant);
        variant->kernel = kernel;
        variant->load = intake_made(intake, record->load, TRACE_LOAD);
        *APPEND(&intake->census->variants) = variant;
        memo_of(intake, record)->made = variant;
    }
    return variant;
}

static void add_shape(struct intake *intake, struct kernel *kernel, trace_ref ref,
                      uint64_t launches)
{
    static const struct trace_shape folded;
    const struct trace_shape *shape = trace_body(&intake->trace, ref, TRACE_SHAPE);
    if (!shape)
        shape = &folded;
    /* Most kernels have a few shapes, and a look at them is cheaper than one into the table. */
    for (size_t i = 0; i < kernel->shapes.count && i < FEW_SHAPES; i++) {
        if (memcmp(&kernel->shapes.items[i].shape, shape, sizeof *shape) == 0) {
            add_to(&kernel->shapes.items[i].launches, launches);
            return;
        }
    }
    uint64_t *position = position_of(intake->census, &kernel->shapes, shape, sizeof *shape);
    if (!*position) {
        APPEND(&kernel->shapes)->shape = *shape;
        *position = kernel->shapes.count;
    }
    add_to(&kernel->shapes.items[*position - 1].launches, launches);
}

static const struct trace_cell nowhere;

/* With no variant, launches of a kernel that a full trace had no room to name. */
static void add_sighting(struct intake *intake, struct sighting sighting)
{
    if (!sighting.launches)
        return;
    if (!intake_in_scope(intake, sighting.cell->context, sighting.capture)) {
        if (sighting.variant)
            add_to(&sighting.variant->kernel->out_of_scope, sighting.launches);
        return;
    }
    struct census *census = intake->census;
    add_to(&census->totals.launches, sighting.launches);
    add_to(&census->totals.from_graphs, sighting.from_graph ? sighting.launches : 0);
    add_to(&intake->process->launches, sighting.launches);
    if (!sighting.variant) {
        add_to(&census->lost_launches, sighting.launches);
        return;
    }
    struct kernel *kernel = sighting.variant->kernel;
    add_to(&sighting.variant->launches, sighting.launches);
    add_to(&kernel->launches, sighting.launches);
    add_to(&kernel->from_graphs, sighting.from_graph ? sighting.launches : 0);
    add_shape(intake, kernel, sighting.shape, sighting.launches);
    group_sighting(intake, &sighting);
    calls_add_launches(intake, &sighting);
    evidence_of_launches(intake, &sighting);
}

static void add_replays(struct intake *intake, const struct trace_cell *cell,
                        const struct trace_graph *graph)
{
    uint64_t before = intake->process->launches;
    for (const struct trace_graph_entry *entry = graph->entries;
         entry < graph->entries + graph->count; entry++) {
        struct sighting sighting = {intake_variant(intake, entry->kernel), cell, entry->shape,
                                    .from_graph = true, .capture = entry->context};
        if ((entry->kernel && !sighting.variant) ||
            __builtin_mul_overflow(cell->count, entry->times, &sighting.launches))
            intake->dangling = true;
        else
            add_sighting(intake, sighting);
    }
    if (intake->process->launches > before || intake_in_scope(intake, cell->context, 0)) {
        add_to(&intake->census->totals.graph_launches, cell->count);
        intake->census->graph_flags |= graph->flags;
    }
}

static void add_refusals(struct intake *intake, const struct trace_refusal *record, uint64_t count)
{
    struct census *census = intake->census;
    struct refusal refusal = {intake_kernel(intake, record->symbol), record->code, record->flags,
                              0};
    uint64_t *position = position_of(census, &census->refusals, &refusal, sizeof refusal);
    if (!*position) {
        *APPEND(&census->refusals) = refusal;
        *position = census->refusals.count;
    }
    add_to(&census->refusals.items[*position - 1].count, count);
    add_to(&census->totals.refused, count);
}

static void add_cell(struct intake *intake, const struct trace_cell *cell)
{
    const struct trace_graph *graph = trace_body(&intake->trace, cell->subject, TRACE_GRAPH);
    const struct trace_refusal *refusal = trace_body(&intake->trace, cell->subject, TRACE_REFUSAL);
    struct variant *variant = intake_variant(intake, cell->subject);

    if (graph && cell->outcome == TRACE_RAN) {
        add_replays(intake, cell, graph);
    } else if (cell->outcome == TRACE_ENTERED &&
               trace_body(&intake->trace, cell->subject, TRACE_CONTEXT)) {
        /* A trace does not say in which phase a range was entered. */
        if (!intake->census->options.phase && intake_in_scope(intake, cell->subject, 0)) {
            group_instances(intake, cell);
            evidence_of_instances(intake, cell);
        }
    } else if (cell->outcome == TRACE_FAILED) {
        if (intake_in_scope(intake, cell->context, 0))
            intake_failed_call(intake, cell);
    } else if (refusal && cell->outcome == TRACE_REFUSED) {
        add_refusals(intake, refusal, cell->count);
    } else if (variant && cell->outcome == TRACE_CAPTURED) {
        add_to(&variant->kernel->captured, cell->count);
        add_to(&intake->census->totals.captured, cell->count);
    } else if (variant && (cell->outcome == TRACE_RAN || cell->outcome == TRACE_RAN_IN_GRAPH)) {
        add_sighting(intake, (struct sighting){variant, cell, cell->shape, cell->count,
                                               .from_graph = cell->outcome == TRACE_RAN_IN_GRAPH});
    } else {
        intake->dangling = true;
    }
}

void intake_launches(struct intake *intake)
{
    const struct trace *trace = &intake->trace;
    trace_each(ref, trace, TRACE_COUNTERS) {
        const struct trace_counters *block = trace_body(trace, ref, TRACE_COUNTERS);
        for (uint32_t i = 0; i < block->count; i++)
            if (block->cells[i].subject && block->cells[i].count &&
                !trace_has_amounts(block->cells[i].outcome))
                add_cell(intake, &block->cells[i]);
    }
    evidence_sum_ranges(intake);
    trace_each(ref, trace, TRACE_COUNTERS) {
        const struct trace_counters *block = trace_body(trace, ref, TRACE_COUNTERS);
        for (uint32_t i = 0; i + 1 < block->count; i++)
            if (block->cells[i].subject && block->cells[i].count &&
                trace_has_amounts(block->cells[i].outcome) &&
                intake_in_scope(intake, block->cells[i].context, 0))
                (block->cells[i].outcome == TRACE_CALLED ? intake_call : intake_operation)(
                    intake, &block->cells[i]);
    }

    trace_each(ref, trace, TRACE_KERNEL) {
        const struct trace_kernel *kernel = trace_body(trace, ref, TRACE_KERNEL);
        struct variant *variant = intake_variant(intake, ref);
        add_sighting(intake, (struct sighting){variant, &nowhere, 0, .launches = kernel->spilled});
        add_sighting(intake, (struct sighting){variant, &nowhere, 0, kernel->spilled_in_graphs,
                                               .from_graph = true});
    }
    add_sighting(intake,
                 (struct sighting){.cell = &nowhere,
                                   .launches = trace->header.tallies[TRACE_TALLY_LOST_LAUNCHES]});
}
