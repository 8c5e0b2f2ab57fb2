/* Adds up the launches, compiles and loads in this process's own trace. */
#include "record/core/totals.h"

#include "base/vector.h"
#include "record/core/define.h"

enum {
    LOWER_BOUND_GAPS = TRACE_GAP_UNHOOKED | TRACE_GAP_DEVICE_GRAPHS | TRACE_GAP_PARTIAL_GRAPHS,
};

/* A word of the trace that may still grow. */
struct watched {
    const uint64_t *count;
    uint64_t seen;
    trace_ref record; /* the record that holds it */
};

struct totals_reader {
    uint32_t generation;
    trace_ref next_record;
    struct totals totals;
    VECTOR(struct watched) watched;
    totals_visitor *visit;
};

static const struct trace_record *record_at(trace_ref ref)
{
    return (const struct trace_record *)record_body(ref) - 1;
}

static void add_launches(struct totals_reader *reader, trace_ref kernel, uint64_t launches)
{
    reader->totals.launches += launches;
    if (reader->visit && kernel && launches) {
        const struct trace_string *symbol =
            record_body(((const struct trace_kernel *)record_body(kernel))->symbol);
        reader->visit(symbol->text, (long long)launches);
    }
}

/* Gives false for a cell that is not in use yet. */
static bool add_cell(struct totals_reader *reader, const struct trace_cell *cell, uint64_t added)
{
    trace_ref subject = LOAD_ACQUIRE(cell->subject);
    if (!subject || (cell->outcome != TRACE_RAN && cell->outcome != TRACE_RAN_IN_GRAPH))
        return subject;
    if (record_at(subject)->kind == TRACE_KERNEL) {
        add_launches(reader, subject, added);
        return true;
    }
    const struct trace_graph *graph = record_body(subject);
    reader->totals.exact &= !graph->flags;
    for (uint32_t i = 0; i < graph->count; i++)
        add_launches(reader, graph->entries[i].kernel, added * graph->entries[i].times);
    return true;
}

static void add_growth(struct totals_reader *reader, struct watched *word)
{
    uint64_t added = LOAD(*word->count) - word->seen;
    if (record_at(word->record)->kind == TRACE_KERNEL)
        add_launches(reader, word->record, added);
    else if (!add_cell(reader, (const struct trace_cell *)word->count, added))
        return;
    word->seen += added;
}

static bool watch(struct totals_reader *reader, trace_ref record, const uint64_t *count)
{
    struct watched *word = vector_push(&reader->watched);
    if (word)
        *word = (struct watched){.count = count, .record = record};
    return word;
}

static bool add_record(struct totals_reader *reader, trace_ref ref)
{
    const void *body = record_body(ref);
    const struct trace_kernel *kernel = body;
    const struct trace_counters *block = body;
    const struct trace_compile *compile = body;
    const struct trace_load *load = body;
    switch (record_at(ref)->kind) {
    case TRACE_KERNEL:
        return watch(reader, ref, &kernel->without_cell) &&
               watch(reader, ref, &kernel->without_cell_in_graphs);
    case TRACE_COUNTERS:
        for (uint32_t i = 0; i < block->count; i++)
            if (!watch(reader, ref, &block->cells[i].count))
                return false;
        break;
    case TRACE_COMPILE:
        if (compile->compiler == TRACE_NVRTC && !compile->event.paused) {
            reader->totals.compiles++;
            reader->totals.kernelless_compiles += !compile->mentions_kernels;
        }
        break;
    case TRACE_LOAD:
        reader->totals.loads += !load->event.result && !load->event.paused;
        break;
    default:
        break;
    }
    return true;
}

static bool catch_up(struct totals_reader *reader, const struct trace_header *header)
{
    uint64_t end = LOAD_ACQUIRE(header->used) / TRACE_ALIGN;
    for (trace_ref *ref = &reader->next_record; *ref < end;
         *ref += record_at(*ref)->size / TRACE_ALIGN) {
        size_t before = reader->watched.count;
        if (!add_record(reader, *ref)) {
            reader->watched.count = before;
            return false;
        }
    }
    /* A launch marks nothing, to stay cheap. So the only way to find it is to compare. */
    struct watched *words = reader->watched.items;
    for (size_t i = 0, count = reader->watched.count; i < count; i++)
        if (unlikely(LOAD(*words[i].count) != words[i].seen))
            add_growth(reader, &words[i]);
    return true;
}

void totals_reader_free(struct totals_reader *reader)
{
    if (reader)
        free(reader->watched.items);
    free(reader);
}

bool totals_read(struct totals_reader **reader, struct totals *totals, totals_visitor *visit)
{
    const struct trace_header *header = record_header();
    *totals = (struct totals){.exact = true};
    if (!header)
        return true;
    if (!*reader || (*reader)->generation != fork_generation()) {
        totals_reader_free(*reader);
        *reader = malloc(sizeof **reader);
        if (!*reader)
            return false;
        **reader = (struct totals_reader){.generation = fork_generation(),
                                          .next_record = sizeof *header / TRACE_ALIGN,
                                          .totals = *totals};
    }
    (*reader)->visit = visit;
    if (!catch_up(*reader, header))
        return false;
    *totals = (*reader)->totals;
    totals->launches += LOAD(header->tallies[TRACE_TALLY_LOST_LAUNCHES]);
    totals->compiles += LOAD(header->tallies[TRACE_TALLY_LOST_COMPILES]);
    totals->loads += LOAD(header->tallies[TRACE_TALLY_LOST_LOADS]);
    totals->exact &= !(LOAD(header->gaps) & LOWER_BOUND_GAPS);
    return true;
}
