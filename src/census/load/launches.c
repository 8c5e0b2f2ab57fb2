/* Adds up a trace's counters, and expands each graph launch into its kernels. */
#include "census/load/calls.h"
#include "census/load/frameworks.h"
#include "census/load/resources.h"
#include "census/load/stages.h"

enum {
    FEW_CONFIGS = 8
};

static struct config_count *config_of(struct reader *reader, struct kernel *kernel, trace_ref ref)
{
    static const struct trace_launch_config folded;
    const struct trace_launch_config *config = trace_body(&reader->trace, ref, TRACE_LAUNCH_CONFIG);
    if (!config)
        config = &folded;
    /* Most kernels have few configurations, and comparing those is quicker than a lookup. */
    for (size_t i = 0; i < kernel->configs.count && i < FEW_CONFIGS; i++)
        if (memcmp(&kernel->configs.items[i].config, config, sizeof *config) == 0)
            return &kernel->configs.items[i];
    struct config_count *count = FIND_OR_APPEND(reader->census, &kernel->configs, *config);
    count->config = *config;
    return count;
}

static const struct trace_cell nowhere;

/* An activity with no variant is of a kernel that a full trace had no room to name. */
static void add_activity(struct reader *reader, struct activity activity)
{
    if (!activity.launches || !reader_spend(reader, reader->listener->steps_per_activity))
        return;
    if (!scope_includes(reader, activity.cell->context, activity.capture)) {
        if (activity.variant)
            add_to(&activity.variant->kernel->out_of_scope, activity.launches);
        return;
    }
    struct census *census = reader->census;
    add_to(&census->totals.launches, activity.launches);
    add_to(&census->totals.from_graphs, activity.from_graph ? activity.launches : 0);
    add_to(&reader->process->launches, activity.launches);
    if (!activity.variant) {
        add_to(&census->missing.lost_launches, activity.launches);
        return;
    }
    struct kernel *kernel = activity.variant->kernel;
    add_to(&activity.variant->launches, activity.launches);
    add_to(&kernel->launches, activity.launches);
    add_to(&kernel->from_graphs, activity.from_graph ? activity.launches : 0);
    if (enclosing_work_of(reader, activity.cell->context) & IN_AUTOTUNING) {
        add_to(&kernel->autotuning_launches, activity.launches);
        add_to(&census->totals.autotuning_launches, activity.launches);
    }
    struct config_count *config = config_of(reader, kernel, activity.config);
    add_to(&config->launches, activity.launches);
    resources_add_launches(reader, config, &activity);
    reader->listener->on_activity(reader, &activity);
    calls_add_launches(reader, &activity);
    evidence_of_launches(reader, &activity);
}

static void add_replays(struct reader *reader, const struct trace_cell *cell,
                        const struct trace_graph *graph)
{
    uint64_t before = reader->process->launches;
    for (const struct trace_graph_entry *entry = graph->entries;
         entry < graph->entries + graph->count; entry++) {
        struct activity activity = {reader_variant(reader, entry->kernel), cell, entry->config,
                                    .from_graph = true, .capture = entry->context};
        if ((entry->kernel && !activity.variant) ||
            __builtin_mul_overflow(cell->count, entry->times, &activity.launches))
            reader->dangling = true;
        else
            add_activity(reader, activity);
    }
    if (reader->process->launches > before || scope_includes(reader, cell->context, 0)) {
        add_to(&reader->census->totals.graph_launches, cell->count);
        reader->census->missing.graph_flags |= graph->flags;
    }
}

static void add_failed_launches(struct reader *reader, const struct trace_failed_launch *record,
                                uint64_t count)
{
    struct census *census = reader->census;
    struct failed_launch failed = {reader_kernel(reader, record->symbol), record->code,
                                   record->flags, 0};
    bool has_run = record->flags & TRACE_FAILED_ON_GPU;
    struct failed_launch *row = has_run ? FIND_OR_APPEND(census, &census->faults, failed)
                                        : FIND_OR_APPEND(census, &census->failed_launches, failed);
    failed.count = row->count;
    add_to(&failed.count, count);
    *row = failed;
    add_to(&census->totals.failed_launches, has_run ? 0 : count);
}

static void add_cell(struct reader *reader, const struct trace_cell *cell)
{
    const struct trace_graph *graph = trace_body(&reader->trace, cell->subject, TRACE_GRAPH);
    const struct trace_failed_launch *failure =
        trace_body(&reader->trace, cell->subject, TRACE_FAILED_LAUNCH);
    struct variant *variant = reader_variant(reader, cell->subject);

    if (graph && cell->outcome == TRACE_RAN) {
        add_replays(reader, cell, graph);
    } else if (cell->outcome == TRACE_ENTERED &&
               trace_body(&reader->trace, cell->subject, TRACE_CONTEXT)) {
        /* A trace does not say in which phase a range was entered. */
        if (!reader->census->options.phase && scope_includes(reader, cell->subject, 0)) {
            reader->listener->on_instances(reader, cell);
            evidence_of_instances(reader, cell);
        }
    } else if (cell->outcome == TRACE_FAILED) {
        if (scope_includes(reader, cell->context, 0))
            read_failed_call(reader, cell);
    } else if (failure && cell->outcome == TRACE_NOT_LAUNCHED) {
        add_failed_launches(reader, failure, cell->count);
    } else if (variant && cell->outcome == TRACE_CAPTURED) {
        add_to(&variant->kernel->captured, cell->count);
        add_to(&reader->census->totals.captured, cell->count);
    } else if (variant && (cell->outcome == TRACE_RAN || cell->outcome == TRACE_RAN_IN_GRAPH)) {
        add_activity(reader, (struct activity){variant, cell, cell->config, cell->count,
                                               .from_graph = cell->outcome == TRACE_RAN_IN_GRAPH});
    } else {
        reader->dangling = true;
    }
}

/* The cell is followed by its amounts. */
static void add_operation(struct reader *reader, const struct trace_cell *cell)
{
    const struct trace_operation *operation =
        trace_body(&reader->trace, cell->subject, TRACE_OPERATION);
    if (!operation || operation->kind >= TRACE_OPERATION_KINDS) {
        reader->dangling |= !operation;
        return;
    }
    const struct trace_amounts *record = (const struct trace_amounts *)(cell + 1);
    struct activity activity = {
        .cell = cell,
        .operation = operation->kind,
        .amounts = {cell->count, record->bytes, reader_ns(reader, (double)record->ticks)}};
    amounts_merge(&reader->census->operations[operation->kind].amounts, &activity.amounts);

    reader->listener->on_activity(reader, &activity);
    evidence_of_operation(reader, &activity, record->after_launches);
}

static void add_cell_with_amounts(struct reader *reader, const struct trace_cell *cell)
{
    if (scope_includes(reader, cell->context, 0))
        (cell->outcome == TRACE_CALLED ? read_call : add_operation)(reader, cell);
}

static void visit_cells(struct reader *reader, bool with_amounts,
                        void (*visit)(struct reader *reader, const struct trace_cell *cell))
{
    trace_each(ref, &reader->trace, TRACE_COUNTERS) {
        const struct trace_counters *block = trace_body(&reader->trace, ref, TRACE_COUNTERS);
        for (uint32_t i = 0; i + with_amounts < block->count && reader_spend(reader, 0); i++)
            if (block->cells[i].subject && block->cells[i].count &&
                trace_has_amounts(block->cells[i].outcome) == with_amounts)
                visit(reader, &block->cells[i]);
    }
}

void read_counters(struct reader *reader)
{
    const struct trace *trace = &reader->trace;
    visit_cells(reader, false, add_cell);
    evidence_sum_ranges(reader);
    visit_cells(reader, true, add_cell_with_amounts);

    trace_each(ref, trace, TRACE_KERNEL) {
        const struct trace_kernel *kernel = trace_body(trace, ref, TRACE_KERNEL);
        struct variant *variant = reader_variant(reader, ref);
        add_activity(reader,
                     (struct activity){variant, &nowhere, 0, .launches = kernel->without_cell});
        add_activity(reader, (struct activity){variant, &nowhere, 0, kernel->without_cell_in_graphs,
                                               .from_graph = true});
    }
    add_activity(reader,
                 (struct activity){.cell = &nowhere,
                                   .launches = trace->header.tallies[TRACE_TALLY_LOST_LAUNCHES]});
}
