/* Adds up the histories of all traces into one list of intervals. */
#include "base/clock.h"
#include "census/load/frameworks.h"
#include "census/load/samples.h"
#include "census/load/stages.h"
#include "census/load/words.h"

/* The growth of one interval of one trace, while it is added to the census. */
struct tally {
    struct reader *reader;
    struct interval *interval;
    const uint64_t *words;    /* the trace */
    uint64_t *grown, *so_far; /* for each word: in this interval, and in those before */
    VECTOR(size_t) touched;
    VECTOR(struct interval_kernel) by_position; /* of the kernel in the census */
    VECTOR(size_t) touched_kernels;
};

static struct interval *interval_at(struct census *census, struct stretch time)
{
    struct interval **interval = FIND_OR_APPEND(census, &census->intervals, time);
    if (!*interval) {
        *interval = *APPEND(&census->scratch->intervals) = NEW(struct interval);
        (*interval)->time = time;
    }
    return *interval;
}

static void add_kernel(struct census *census, struct interval *interval,
                       const struct interval_kernel *more)
{
    struct interval_kernel *row = FIND_OR_APPEND(census, &interval->kernels, more->kernel);
    row->kernel = more->kernel;
    add_to(&row->launches, more->launches);
    add_to(&row->gpu_ns, more->gpu_ns);
}

static void count(struct tally *tally, const struct kernel *kernel, uint64_t launches,
                  uint64_t gpu_ns)
{
    add_to(&tally->interval->launches, launches);
    add_to(&tally->interval->gpu_ns, gpu_ns);
    if (!kernel || !(launches || gpu_ns))
        return;
    size_t position = kernel->position;
    while (tally->by_position.count <= position)
        APPEND(&tally->by_position);
    struct interval_kernel *row = &tally->by_position.items[position];
    if (!row->kernel)
        *APPEND(&tally->touched_kernels) = position;
    row->kernel = kernel;
    add_to(&row->launches, launches);
    add_to(&row->gpu_ns, gpu_ns);
}

static uint64_t grown(const struct tally *tally, const uint64_t *word)
{
    uint64_t amount = tally->grown[word - tally->words];
    return amount < INT64_MAX ? amount : 0;
}

static void add_operation(struct tally *tally, const struct trace_cell *cell)
{
    struct reader *reader = tally->reader;
    const struct trace_operation *operation =
        trace_body(&reader->trace, cell->subject, TRACE_OPERATION);
    const struct trace_amounts *amounts = (const struct trace_amounts *)(cell + 1);
    if (!operation || operation->kind >= TRACE_OPERATION_KINDS ||
        (const char *)(amounts + 1) > reader->trace.bytes + reader->trace.size)
        return;
    amounts_merge(&tally->interval->work[operation_class(operation->kind)],
                  &(struct amounts){grown(tally, &cell->count), grown(tally, &amounts->bytes),
                                    reader_ns(reader, (double)grown(tally, &amounts->ticks))});
}

static void add_launches(struct tally *tally, const struct trace_cell *cell)
{
    struct reader *reader = tally->reader;
    const struct trace_graph *graph = trace_body(&reader->trace, cell->subject, TRACE_GRAPH);
    uint64_t times = grown(tally, &cell->count);
    if (!graph) {
        count(tally, reader_kernel_at(reader, cell->subject), times, 0);
        return;
    }
    add_to(&tally->interval->graph_launches, times);
    for (uint32_t i = 0; i < graph->count && reader_spend(reader, 1); i++) {
        uint64_t launches;
        if (!__builtin_mul_overflow(times, graph->entries[i].times, &launches))
            count(tally, reader_kernel_at(reader, graph->entries[i].kernel), launches, 0);
    }
}

/* With no sample in this interval, a cell keeps the mean of its last one. */
static void add_samples(struct tally *tally, const struct trace_samples *record)
{
    struct reader *reader = tally->reader;
    const struct trace_cell *cell = reader_cell(reader, record->cell);
    struct memo *memo = memo_of(reader, record);
    if (grown(tally, &record->weights))
        memo->mean_ns = samples_mean(record, grown(tally, &record->weighted_ns),
                                     grown(tally, &record->weights));
    double ns = memo->mean_ns * (double)grown(tally, &record->launches);
    if (cell && ns < (double)INT64_MAX && scope_includes(reader, cell->context, 0))
        count(tally, reader_kernel_at(reader, cell->subject) ?: graph_kernel(reader, cell), 0,
              (uint64_t)ns);
}

static void add_cupti_time(struct tally *tally, const struct trace_gpu_time *record)
{
    const struct trace_cell *cell = reader_cell(tally->reader, record->cell);
    if (scope_includes(tally->reader, cell ? cell->context : 0, 0))
        count(tally, reader_kernel(tally->reader, record->symbol), 0,
              grown(tally, &record->total_ns));
}

static void add_compiles(struct reader *reader, struct interval *interval, trace_ref ref,
                         uint64_t count, uint64_t ns)
{
    const struct trace_compile *record = trace_body(&reader->trace, ref, TRACE_COMPILE);
    if (record &&
        (record->compiler == TRACE_NVRTC || trace_is_framework_compiler(record->compiler)) &&
        !record->event.paused && scope_names_include(reader, record->event.context, 0)) {
        add_to(&interval->compiles, count);
        add_to(&interval->compile_ns, compile_is_nested(reader, record) ? 0 : ns);
    }
}

/* The record that has `field` at that word, or NULL. */
#define RECORD_WITH(trace, word, kind, type, field) \
    (const struct type *)trace_body(                \
        trace,                                      \
        (word) - (sizeof(struct trace_record) + offsetof(struct type, field)) / TRACE_ALIGN, kind)

static void add_word(struct tally *tally, size_t word)
{
    struct reader *reader = tally->reader;
    const struct trace *trace = &reader->trace;
    const struct trace_cell *cell = reader_cell(reader, word);
    const struct trace_samples *samples =
        RECORD_WITH(trace, word, TRACE_SAMPLES, trace_samples, launches);
    const struct trace_gpu_time *time =
        RECORD_WITH(trace, word, TRACE_GPU_TIME, trace_gpu_time, total_ns);
    const struct trace_kernel *kernel =
        RECORD_WITH(trace, word, TRACE_KERNEL, trace_kernel, without_cell)
            ?: RECORD_WITH(trace, word, TRACE_KERNEL, trace_kernel, without_cell_in_graphs);
    bool is_lost = &tally->words[word] ==
                   &((const struct trace_header *)trace->bytes)->tallies[TRACE_TALLY_LOST_LAUNCHES];
    const struct trace_repeats *repeats =
        RECORD_WITH(trace, word, TRACE_REPEATS, trace_repeats, count);
    const struct trace_ledger *allocated =
        RECORD_WITH(trace, word, TRACE_LEDGER, trace_ledger, allocated_bytes);
    const struct trace_ledger *ledger =
        allocated ?: RECORD_WITH(trace, word, TRACE_LEDGER, trace_ledger, freed_bytes);
    if (ledger && ledger->device.number != TRACE_PINNED_LEDGER)
        tally->interval->memory_change += allocated ? tally->grown[word] : -tally->grown[word];
    else if (repeats)
        add_compiles(reader, tally->interval, repeats->first, grown(tally, &repeats->count),
                     grown(tally, &repeats->ns));
    else if (samples)
        add_samples(tally, samples);
    else if (time)
        add_cupti_time(tally, time);
    else if (!scope_includes(reader, cell ? cell->context : 0, 0))
        return;
    else if (kernel || is_lost)
        count(tally,
              kernel ? reader_kernel_at(reader,
                                        ((const char *)kernel - trace->bytes) / TRACE_ALIGN - 1)
                     : NULL,
              grown(tally, &tally->words[word]), 0);
    else if (cell && cell->outcome == TRACE_OPERATED)
        add_operation(tally, cell);
    else if (cell && (cell->outcome == TRACE_RAN || cell->outcome == TRACE_RAN_IN_GRAPH))
        add_launches(tally, cell);
}

static void note_growth(struct tally *tally, size_t word, uint64_t amount)
{
    if (amount && !tally->grown[word])
        *APPEND(&tally->touched) = word;
    tally->grown[word] += amount;
    tally->so_far[word] += amount;
}

static void note_rest(void *data, const uint64_t *counter, size_t slot, bool is_double)
{
    (void)slot, (void)is_double;
    struct tally *tally = data;
    size_t word = counter - tally->words;
    note_growth(tally, word, *counter - tally->so_far[word]);
}

static void add_touched(struct tally *tally)
{
    vector_each(word, &tally->touched)
        if (tally->interval && reader_spend(tally->reader, LOOKUP_STEPS))
            add_word(tally, *word);
    vector_each(word, &tally->touched)
        tally->grown[*word] = 0;
    vector_each(position, &tally->touched_kernels) {
        add_kernel(tally->reader->census, must(tally->interval),
                   &tally->by_position.items[*position]);
        tally->by_position.items[*position] = (struct interval_kernel){0};
    }
    tally->touched.count = tally->touched_kernels.count = 0;
}

/* A compile is in the second in which it started, and so in the interval around that. */
static void add_first_compiles(struct reader *reader)
{
    trace_each(ref, &reader->trace, TRACE_COMPILE) {
        const struct trace_compile *record = trace_body(&reader->trace, ref, TRACE_COMPILE);
        uint64_t second = record->event.at_ns - record->event.at_ns % SECOND_NS;
        if (stretch_includes(reader->census->options.stretch, record->event.at_ns) &&
            second < INT64_MAX - SECOND_NS)
            add_compiles(reader,
                         interval_at(reader->census, (struct stretch){second, second + SECOND_NS}),
                         ref, 1, record->event.ns);
    }
}

void read_history(struct reader *reader)
{
    struct census *census = reader->census;
    const struct trace_intervals *history = &reader->history;
    if (!history->root) {
        census->exact = false;
        census_note(census, NO_HISTORY, reader->process->path);
        return;
    }
    size_t words = reader->trace.size / sizeof(uint64_t);
    struct tally tally = {reader, .words = (const uint64_t *)reader->trace.bytes,
                          .grown = must(calloc(words + 1, sizeof(uint64_t))),
                          .so_far = must(calloc(words + 1, sizeof(uint64_t)))};
    vector_each(each, &history->list) {
        struct stretch stretch = census->options.stretch;
        bool is_listed = !stretch.to_ns || each->time.to_ns > stretch.from_ns;
        tally.interval = is_listed ? interval_at(census, each->time) : NULL;
        for (struct growth_cursor at = growth_cursor_of(&each->growths);
             growth_next(&at) && at.growth.word < words;)
            note_growth(&tally, at.growth.word, at.growth.amount);
        if (each + 1 == history->list.items + history->list.count)
            trace_each_counter(&reader->trace, note_rest, &tally);
        add_touched(&tally);
    }
    add_first_compiles(reader);
    samples_remember_means(reader);
    free(tally.grown);
    free(tally.so_far);
    free(tally.touched.items);
    free(tally.by_position.items);
    free(tally.touched_kernels.items);
}

static void interval_merge(struct census *census, struct interval *sum, const struct interval *more)
{
    sum->time.to_ns = more->time.to_ns > sum->time.to_ns ? more->time.to_ns : sum->time.to_ns;
    add_to(&sum->launches, more->launches);
    add_to(&sum->graph_launches, more->graph_launches);
    add_to(&sum->gpu_ns, more->gpu_ns);
    sum->memory_change += more->memory_change;
    add_to(&sum->compiles, more->compiles);
    add_to(&sum->compile_ns, more->compile_ns);
    for (enum work_class class = 0; class < WORK_CLASSES; class ++)
        amounts_merge(&sum->work[class], &more->work[class]);
    vector_each(kernel, &more->kernels)
        add_kernel(census, sum, kernel);
}

static int compare_intervals(const void *left, const void *right)
{
    return most_first((*(struct interval *const *)right)->time.from_ns,
                      (*(struct interval *const *)left)->time.from_ns);
}

static int compare_kernels(const void *left, const void *right)
{
    const struct interval_kernel *a = left;
    const struct interval_kernel *b = right;
    int order = most_first(a->gpu_ns, b->gpu_ns);
    order = order ? order : most_first(a->launches, b->launches);
    return order ? order : strcmp(a->kernel->symbol, b->kernel->symbol);
}

static struct interval *new_interval(struct census *census, interval_list *list,
                                     struct stretch time)
{
    struct interval *interval = *APPEND(&census->scratch->intervals) = NEW(struct interval);
    interval->time = time;
    return *APPEND(list) = interval;
}

/* Fills the list up to `until` with a time in which nothing happened. Returns its last interval. */
static struct interval *add_quiet_time(struct census *census, interval_list *list, uint64_t from,
                                       uint64_t until, uint64_t least_ns)
{
    struct interval *last = list->count ? must(list->items[list->count - 1]) : NULL;
    uint64_t reached = last ? last->time.to_ns : from;
    if (last && last->time.from_ns + least_ns > reached && until > reached)
        reached = last->time.to_ns =
            until < last->time.from_ns + least_ns ? until : last->time.from_ns + least_ns;
    return until > reached ? new_interval(census, list, (struct stretch){reached, until}) : last;
}

/* Returns the intervals with no overlap or gap, and none but the last narrower than `least_ns`. */
static interval_list joined(struct census *census, struct stretch run, uint64_t least_ns)
{
    interval_list list = {0};
    struct interval *last = NULL;
    vector_each(each, &census->intervals) {
        struct stretch time = (*each)->time;
        last = add_quiet_time(census, &list, run.from_ns, time.from_ns, least_ns);
        uint64_t reached = last ? last->time.to_ns : run.from_ns;
        if (!last || (time.from_ns >= reached && last->time.from_ns + least_ns <= reached &&
                      time.to_ns > reached))
            last = new_interval(census, &list, (struct stretch){reached, reached});
        interval_merge(census, last, *each);
    }
    last = add_quiet_time(census, &list, run.from_ns, run.to_ns, least_ns);
    if (last && run.to_ns > last->time.from_ns)
        last->time.to_ns = run.to_ns;
    return list;
}

static uint64_t final_bytes(const struct process *process)
{
    uint64_t bytes = 0;
    vector_each(ledger, &process->ledgers)
        bytes += ledger_is_pinned(ledger) ? 0 : ledger->final_bytes;
    return bytes;
}

/* This goes back from the end, since --last lists no early intervals. A process gives its memory
 * back when it ends. */
static void add_live_bytes(struct census *census)
{
    uint64_t later = 0;
    for (size_t i = census->intervals.count; i-- > 0;) {
        struct interval *interval = census->intervals.items[i];
        uint64_t bytes = -later;
        vector_each(process, &census->processes)
            if ((*process)->life.to_ns > interval->time.from_ns)
                bytes += final_bytes(*process);
        interval->live_bytes =
            census->memory.live_bytes == COUNT_UNKNOWN || bytes > INT64_MAX ? COUNT_UNKNOWN : bytes;
        later += interval->memory_change;
    }
}

void history_finish(struct census *census)
{
    struct stretch run = {UINT64_MAX, 0};
    vector_each(process, &census->processes) {
        struct stretch life = (*process)->life;
        run.from_ns = life.to_ns && life.from_ns < run.from_ns ? life.from_ns : run.from_ns;
        run.to_ns = life.to_ns > run.to_ns ? life.to_ns : run.to_ns;
    }
    vector_sort(&census->intervals, compare_intervals);
    size_t most = census->options.most_intervals;
    interval_list list =
        run.to_ns && census->options.keep_history ? joined(census, run, 0) : (interval_list){0};
    for (uint64_t width = most ? (run.to_ns - run.from_ns) / most : 0; most && list.count > most;
         width += width / 4 + 1) {
        free((void *)list.items);
        list = joined(census, run, width);
    }
    free((void *)census->intervals.items);
    census->intervals = list;
    add_live_bytes(census);
    vector_each(each, &list)
        vector_sort(&(*each)->kernels, compare_kernels);
}
