/* Adds up the launches, compiles and loads in this process's own trace. */
#include "record/core/totals.h"

#include "record/core/define.h"

enum {
    LOWER_BOUND_GAPS = TRACE_GAP_UNHOOKED | TRACE_GAP_DEVICE_GRAPHS | TRACE_GAP_PARTIAL_GRAPHS,
};

struct walk {
    struct totals totals;
    void (*visit)(const char *symbol, long long launches);
};

static const struct trace_record *record_at(trace_ref ref)
{
    return (const struct trace_record *)record_body(ref) - 1;
}

static void add_launches(struct walk *walk, trace_ref kernel, uint64_t launches)
{
    walk->totals.launches += launches;
    if (walk->visit && kernel && launches) {
        const struct trace_string *symbol =
            record_body(((const struct trace_kernel *)record_body(kernel))->symbol);
        walk->visit(symbol->text, (long long)launches);
    }
}

static void add_cell(struct walk *walk, const struct trace_cell *cell)
{
    trace_ref subject = LOAD_ACQUIRE(cell->subject);
    if (!subject || (cell->outcome != TRACE_RAN && cell->outcome != TRACE_RAN_IN_GRAPH))
        return;
    uint64_t count = LOAD(cell->count);
    if (record_at(subject)->kind == TRACE_KERNEL) {
        add_launches(walk, subject, count);
        return;
    }
    const struct trace_graph *graph = record_body(subject);
    walk->totals.exact &= !graph->flags;
    for (uint32_t i = 0; i < graph->count; i++)
        add_launches(walk, graph->entries[i].kernel, count * graph->entries[i].times);
}

static void add_record(struct walk *walk, trace_ref ref)
{
    const void *body = record_body(ref);
    const struct trace_kernel *kernel = body;
    const struct trace_counters *block = body;
    const struct trace_compile *compile = body;
    const struct trace_load *load = body;
    switch (record_at(ref)->kind) {
    case TRACE_KERNEL:
        add_launches(walk, ref, LOAD(kernel->without_cell) + LOAD(kernel->without_cell_in_graphs));
        break;
    case TRACE_COUNTERS:
        for (uint32_t i = 0; i < block->count; i++)
            add_cell(walk, &block->cells[i]);
        break;
    case TRACE_COMPILE:
        if (compile->compiler == TRACE_NVRTC && !compile->event.paused) {
            walk->totals.compiles++;
            walk->totals.kernelless_compiles += !compile->mentions_kernels;
        }
        break;
    case TRACE_LOAD:
        walk->totals.loads += !load->event.result && !load->event.paused;
        break;
    default:
        break;
    }
}

struct totals totals_so_far(void (*visit)(const char *symbol, long long launches))
{
    const struct trace_header *header = record_header();
    if (!header)
        return (struct totals){.exact = true};
    struct walk walk = {{LOAD(header->tallies[TRACE_TALLY_LOST_LAUNCHES]),
                         LOAD(header->tallies[TRACE_TALLY_LOST_COMPILES]),
                         LOAD(header->tallies[TRACE_TALLY_LOST_LOADS]),
                         .exact = !(LOAD(header->gaps) & LOWER_BOUND_GAPS)},
                        visit};
    uint64_t used = LOAD_ACQUIRE(header->used);
    for (trace_ref ref = sizeof *header / TRACE_ALIGN; ref < used / TRACE_ALIGN;
         ref += record_at(ref)->size / TRACE_ALIGN)
        add_record(&walk, ref);
    return walk.totals;
}
