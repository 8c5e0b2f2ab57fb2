/* Adds up the launches, compiles and loads in this process's own trace.
 *
 * A launch marks nothing, to stay cheap, so a reader finds it by comparing counters with their last
 * values. To keep that short, it lets the reading thread's own counters sleep. It empties the
 * launch cache first, so the next launch has to ask for its counter again, and that wakes it. */
#include "record/core/totals.h"

#include "base/vector.h"
#include "record/core/define.h"

#include <sys/syscall.h>
#include <unistd.h>

enum {
    LOWER_BOUND_GAPS = TRACE_GAP_UNSEEN_CAPTURE | TRACE_GAP_UNHOOKED | TRACE_GAP_DEVICE_GRAPHS |
                       TRACE_GAP_PARTIAL_GRAPHS,
    REMEMBERED_USES = 4096,
    /* Counters go to sleep when needless comparisons have cost more than the cache misses will. */
    FEWEST_IDLE_COMPARISONS = 1 << 14,
    COMPARISONS_PER_MISS = 256,
};

/* The kernel counters that were last handed out, as offsets in words. */
static struct {
    uint32_t ring[REMEMBERED_USES];
    uint64_t count;
    bool any_without_cell;
} uses;

/* A word of the trace that may still grow. */
struct watched {
    const uint64_t *count;
    uint64_t seen;
    trace_ref record; /* the record that holds it */
    bool is_awake;
};

struct totals_reader {
    uint32_t generation;
    trace_ref next_record;
    struct totals totals;
    bool remembers;
    VECTOR(struct watched) watched; /* in the order of their addresses */
    VECTOR(size_t) awake;           /* indexes of `watched` */
    uint64_t next_use, idle_comparisons;
    bool watches_without_cell;
    totals_visitor *visit;
};

void totals_note_use(const uint64_t *count, bool is_cell)
{
    if (!is_cell)
        STORE(uses.any_without_cell, true);
    STORE_RELEASE(uses.ring[uses.count % REMEMBERED_USES], record_offset_of(count) / sizeof *count);
    STORE_RELEASE(uses.count, uses.count + 1);
}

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

static void add_code(struct totals_reader *reader, trace_ref ref, uint64_t count)
{
    const struct trace_event *event = record_body(ref);
    const struct trace_compile *compile = record_body(ref);
    if (event->paused)
        return;
    if (record_at(ref)->kind == TRACE_LOAD) {
        reader->totals.loads += event->result ? 0 : count;
    } else if (compile->compiler == TRACE_NVRTC) {
        reader->totals.compiles += count;
        reader->totals.kernelless_compiles += compile->mentions_kernels ? 0 : count;
    } else if (trace_is_framework_compiler(compile->compiler)) {
        reader->totals.compiles += count;
    }
}

static void add_growth(struct totals_reader *reader, struct watched *word)
{
    uint64_t added = LOAD(*word->count) - word->seen;
    if (record_at(word->record)->kind == TRACE_KERNEL)
        add_launches(reader, word->record, added);
    else if (record_at(word->record)->kind == TRACE_REPEATS)
        add_code(reader, ((const struct trace_repeats *)record_body(word->record))->first, added);
    else if (!add_cell(reader, (const struct trace_cell *)word->count, added))
        return;
    word->seen += added;
}

static bool watch(struct totals_reader *reader, trace_ref record, const uint64_t *count)
{
    struct watched once;
    struct watched *word = reader->remembers ? vector_push(&reader->watched) : &once;
    if (word)
        *word = (struct watched){.count = count, .record = record};
    if (word == &once)
        add_growth(reader, word);
    return word;
}

static bool add_record(struct totals_reader *reader, trace_ref ref)
{
    const void *body = record_body(ref);
    const struct trace_kernel *kernel = body;
    const struct trace_counters *block = body;
    const struct trace_repeats *repeats = body;
    switch (LOAD(record_at(ref)->kind)) {
    case TRACE_KERNEL:
        return watch(reader, ref, &kernel->without_cell) &&
               watch(reader, ref, &kernel->without_cell_in_graphs);
    case TRACE_COUNTERS:
        for (uint32_t i = 0; i < block->count; i++)
            if (!watch(reader, ref, &block->cells[i].count))
                return false;
        break;
    case TRACE_COMPILE:
    case TRACE_LOAD:
        add_code(reader, ref, 1);
        break;
    case TRACE_REPEATS:
        return watch(reader, ref, &repeats->count);
    default:
        break;
    }
    return true;
}

static bool add_new_records(struct totals_reader *reader, const struct trace_header *header)
{
    uint64_t end = LOAD_ACQUIRE(header->used) / TRACE_ALIGN;
    for (trace_ref *ref = &reader->next_record; *ref < end;
         *ref += record_at(*ref)->size / TRACE_ALIGN)
        if (!add_record(reader, *ref))
            return false;
    return true;
}

static bool wake(struct totals_reader *reader, struct watched *word)
{
    size_t *index = word->is_awake ? NULL : vector_push(&reader->awake);
    if (index) {
        *index = word - reader->watched.items;
        word->is_awake = true;
    }
    return word->is_awake;
}

static int compare_offset(const void *offset, const void *word)
{
    size_t wanted = *(const size_t *)offset;
    size_t found = record_offset_of(((const struct watched *)word)->count);
    return (wanted > found) - (wanted < found);
}

/* Wakes the words from `first_new` on, and those that were handed out before use `end`. */
static bool wake_used(struct totals_reader *reader, size_t first_new, uint64_t end)
{
    for (uint64_t use = reader->next_use;
         first_new && use < end && end - reader->next_use < REMEMBERED_USES; use++) {
        size_t offset = LOAD_ACQUIRE(uses.ring[use % REMEMBERED_USES]) * sizeof(uint64_t);
        struct watched *word =
            bsearch(&offset, reader->watched.items, first_new, sizeof *word, compare_offset);
        if (word && !wake(reader, word))
            return false;
    }
    bool without_cell = LOAD(uses.any_without_cell);
    if (LOAD(uses.count) - reader->next_use >= REMEMBERED_USES ||
        without_cell != reader->watches_without_cell)
        first_new = 0;
    reader->next_use = end;
    reader->watches_without_cell = without_cell;
    for (size_t i = first_new; i < reader->watched.count; i++) {
        struct watched *word = &reader->watched.items[i];
        if ((without_cell || record_at(word->record)->kind != TRACE_KERNEL) && !wake(reader, word))
            return false;
    }
    return true;
}

/* Another thread may be in the middle of a launch, and hold its counter. So that stays awake. */
static bool may_sleep(const struct watched *word, uint32_t tid)
{
    if (record_at(word->record)->kind != TRACE_COUNTERS)
        return false;
    const struct trace_cell *cell = (const struct trace_cell *)word->count;
    const struct trace_counters *block = record_body(word->record);
    trace_ref subject = LOAD_ACQUIRE(cell->subject);
    if (!subject)
        return cell > block->cells && LOAD_ACQUIRE(cell[-1].subject) &&
               trace_is_pair(cell[-1].outcome);
    if (cell->outcome != TRACE_RAN)
        return cell->outcome != TRACE_RAN_IN_GRAPH;
    return record_at(subject)->kind == TRACE_KERNEL && cell->thread &&
           ((const struct trace_thread *)record_body(cell->thread))->tid == tid &&
           LOAD(*word->count) == word->seen;
}

static void put_to_sleep(struct totals_reader *reader)
{
    uint32_t tid = syscall(SYS_gettid);
    size_t kept = 0;
    for (size_t i = 0; i < reader->awake.count; i++) {
        struct watched *word = &reader->watched.items[reader->awake.items[i]];
        word->is_awake = !may_sleep(word, tid);
        if (word->is_awake)
            reader->awake.items[kept++] = reader->awake.items[i];
    }
    if (kept < reader->awake.count)
        epoch_advance();
    reader->awake.count = kept;
    reader->idle_comparisons = 0;
}

static void add_awake(struct totals_reader *reader)
{
    uint64_t changed = 0;
    for (size_t i = 0; i < reader->awake.count; i++) {
        struct watched *word = &reader->watched.items[reader->awake.items[i]];
        if (unlikely(LOAD(*word->count) != word->seen)) {
            add_growth(reader, word);
            changed++;
        }
    }
    reader->idle_comparisons += reader->awake.count - changed;
    if (changed &&
        reader->idle_comparisons > FEWEST_IDLE_COMPARISONS + COMPARISONS_PER_MISS * changed)
        put_to_sleep(reader);
}

static struct totals_reader new_reader(bool remembers, totals_visitor *visit)
{
    return (struct totals_reader){.generation = fork_generation(),
                                  .next_record = sizeof(struct trace_header) / TRACE_ALIGN,
                                  .totals.exact = true,
                                  .remembers = remembers,
                                  .visit = visit};
}

static struct totals with_header(struct totals totals, const struct trace_header *header)
{
    totals.launches += LOAD(header->tallies[TRACE_TALLY_LOST_LAUNCHES]);
    totals.compiles += LOAD(header->tallies[TRACE_TALLY_LOST_COMPILES]);
    totals.loads += LOAD(header->tallies[TRACE_TALLY_LOST_LOADS]);
    totals.exact &= !(LOAD(header->gaps) & LOWER_BOUND_GAPS);
    return totals;
}

struct totals totals_so_far(totals_visitor *visit)
{
    const struct trace_header *header = record_header();
    struct totals_reader reader = new_reader(false, visit);
    return header && add_new_records(&reader, header) ? with_header(reader.totals, header)
                                                      : reader.totals;
}

bool totals_read(struct totals_reader **state, struct totals *totals, totals_visitor *visit)
{
    const struct trace_header *header = record_header();
    *totals = (struct totals){.exact = true};
    if (!header)
        return true;
    if (!*state && (*state = malloc(sizeof **state)))
        **state = new_reader(true, NULL);
    struct totals_reader *reader = *state;
    if (!reader || !reader->remembers || reader->generation != fork_generation())
        return false;

    reader->visit = visit;
    size_t first_new = reader->watched.count;
    uint64_t used = LOAD_ACQUIRE(uses.count);
    /* A reader that has missed something is of no further use. */
    reader->remembers = add_new_records(reader, header) && wake_used(reader, first_new, used);
    if (reader->remembers)
        add_awake(reader);
    *totals = with_header(reader->totals, header);
    return reader->remembers;
}
