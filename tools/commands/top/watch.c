/* Reads a run's counts again and again, and finds what each reading adds to the one before.
 * A reading counts the traces that can still change, one at a time. Naming kernels and following
 * compiles is far slower, so it is done only when a trace holds something new. */
#include "commands/top/watch.h"

#include "base/clock.h"
#include "census/load/stages.h"
#include "census/tables/census.h"
#include "census/tables/snapshot.h"

#include <sys/stat.h>

enum {
    MANY_TRACES = 64,        /* past which the same load in each would fill memory */
    HEADER_SECONDS = 2,      /* a trace is created before its header is written */
    MOST_TIMED_SECONDS = 30, /* the history has at least these one by one */
    REST_FACTOR = 9          /* so reading takes at most a tenth of a core */
};

#define COUNT_COLUMNS(X) \
    X(launches, NULL, COUNT, IN_LAYOUT, as_count(it->launches), .merge = MERGE_SUM)
DEFINE_TABLE(count_table, struct kernel, COUNT_COLUMNS);

/* A source is one process, under however many names its trace appears. */
struct source {
    struct snapshot counts; /* at the last reading; a row's identity is its symbol's digest */
    uint64_t launches, fingerprint;
    uint64_t listed_in, read_in;            /* numbers of readings */
    uint64_t timed_launches, last_timed_ns; /* the second is when we last saw the first grow */
    bool has_ended, is_settled;
};

struct file {
    struct source *source; /* NULL while it is unreadable */
    uint64_t listed_in;
};

uint64_t steady_now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

void watch_start(struct watch *watch, struct follower follower,
                 const struct census_options *options)
{
    *watch = (struct watch){.follower = follower, .options = options};
    census_init(&watch->details, options);
}

static struct row *row_of(struct watch *watch, const struct kernel *kernel)
{
    const char *symbol = kernel->symbol;
    union index_value *slot = SLOT(&watch->row_of_symbol, digest_of_text(symbol));
    if (!slot->pointer) {
        struct row *row = NEW(struct row);
        row->kernel = *kernel;
        row->symbol = must(strdup(symbol));
        row->label = must(strdup(symbol));
        row->origin = must(strdup("unknown"));
        watch->graphs += kernel->is_graph;
        *APPEND(&watch->rows) = slot->pointer = row;
    }
    return slot->pointer;
}

static void advance(struct pace *pace, int64_t growth, bool is_timely)
{
    if (growth <= 0)
        return;
    add_to(&pace->launches, growth);
    add_to(&pace->new_launches, growth);
    pace->rate_is_unknown |= !is_timely;
}

static void add_counts(struct watch *watch, struct source *source, const struct census *one,
                       bool is_timely)
{
    /* Counts only rise, so a lower total comes from an older copy of the trace. */
    if (one->totals.launches <= source->launches)
        return;
    advance(&watch->total, (int64_t)(one->totals.launches - source->launches), is_timely);
    source->launches = one->totals.launches;

    struct snapshot now = {0};
    vector_each(kernel, &one->kernels)
        if ((*kernel)->launches)
            snapshot_add(&now, digest_of_text((*kernel)->symbol), &count_table, *kernel,
                         &(struct view){.census = one});
    snapshot_subtract(&now, &source->counts);
    vector_each(each, &now.rows) {
        const struct kernel *kernel = (*each)->first;
        if (kernel)
            advance(&row_of(watch, kernel)->pace, snapshot_growth(*each, count_table.columns),
                    is_timely);
    }
    snapshot_detach(&now);
    snapshot_free(&source->counts);
    source->counts = now;
}

/* Whether a trace that we meet for the first time holds nothing from before the last reading. One
 * that was copied in does. Code is loaded before it is launched. */
static bool began_after(const struct census *one, uint64_t at_ns)
{
    return (one->loads.count ? one->loads.items[0]->event.at_ns : one->started_ns) >= at_ns;
}

static struct source *source_of(struct watch *watch, const struct process *process)
{
    const uint64_t identity[] = {process->record.run_id, process->record.started_ns,
                                 process->record.pid, digest_of_text(process->machine).low};
    union index_value *slot =
        SLOT(&watch->source_of_identity, digest_of(identity, sizeof identity, 0));
    if (!slot->pointer)
        *APPEND(&watch->sources) = slot->pointer = NEW(struct source);
    return slot->pointer;
}

/* The fingerprint changes with whatever would change a name, resources, the list of compiles or a
 * note. */
static uint64_t fingerprint_of(const struct census *one, const struct source *source)
{
    size_t launched_variants = 0;
    vector_each(variant, &one->variants)
        launched_variants += (*variant)->launches > 0;
    uint64_t occupancies = 0;
    vector_each(kernel, &one->kernels) {
        double occupancy = (*kernel)->occupancy;
        occupancies =
            digest_mix(occupancies,
                       digest_of(&occupancy, sizeof occupancy, (*kernel)->resources.registers).low);
    }
    const uint64_t traits[] = {occupancies,
                               one->kernels.count,
                               launched_variants,
                               one->builds.count,
                               one->loads.count,
                               one->notes.count,
                               one->missing.gaps,
                               one->missing.graph_flags,
                               one->missing.lost_launches,
                               one->late_is_defined,
                               source->counts.rows.count,
                               source->has_ended,
                               (uint64_t)one->processes.items[0]->last.error,
                               one->processes.items[0]->last.surfaced.at_ns};
    return digest_of(traits, sizeof traits, (uintptr_t)source).high;
}

/* `kprof sample` times a process only for a while. One that times most launches may just be idle.
 */
static void note_timing(struct source *source, const struct census *one)
{
    if (one->gpu.count > source->timed_launches ||
        (one->gpu.count && one->gpu.count >= one->totals.launches / 2))
        source->last_timed_ns = clock_ns(CLOCK_REALTIME);
    source->timed_launches = one->gpu.count;
}

static void read_file(struct watch *watch, struct file *file, const char *path)
{
    struct census one;
    struct census_options options = *watch->options;
    options.keep_callers = false;
    options.filter = NULL;
    if (census_read(&one, &options, &(path_list){(char *[]){(char *)path}, .count = 1})) {
        census_set_resources(&one);
        const struct process *process = one.processes.items[0];
        struct source *source = file->source = source_of(watch, process);
        uint64_t before = source->launches;
        bool is_first = source->read_in != watch->readings;
        bool has_ended = process->ended == ENDED_EXIT || process->ended == ENDED_CUT_SHORT;
        add_counts(watch, source, &one,
                   source->read_in ? source->read_in + 1 >= watch->readings
                                   : began_after(&one, watch->at_ns));
        note_timing(source, &one);
        /* Exit handlers may launch after the end is marked. */
        source->is_settled =
            is_first && has_ended && source->has_ended && source->launches == before;
        /* A copy of a live trace looks cut short. */
        source->has_ended = has_ended && (is_first || source->has_ended);
        source->read_in = watch->readings;
        source->fingerprint = fingerprint_of(&one, source);
    }
    census_free(&one);
}

static bool is_just_created(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           labs(time(NULL) - status.st_mtime) <= HEADER_SECONDS;
}

/* Reads each file once per reading. Returns true if one may still be waiting for its header. */
static bool read_files(struct watch *watch, const path_list *traces, size_t *met)
{
    bool is_pending = false;
    vector_each(path, traces) {
        union index_value *slot = SLOT(&watch->file_of_path, digest_of_text(*path));
        struct file *file = slot->pointer = slot->pointer ? slot->pointer : NEW(struct file);
        if (file->listed_in == watch->readings)
            continue;
        file->listed_in = watch->readings;
        ++*met;
        if (!file->source || !file->source->is_settled)
            read_file(watch, file, *path);
        if (file->source)
            file->source->listed_in = watch->readings;
        else
            is_pending |= is_just_created(*path);
    }
    return is_pending;
}

static bool is_running(const struct watch *watch, const struct source *source)
{
    return !source->has_ended && source->listed_in == watch->readings;
}

/* A process may start another and end between our listing and our reading, so the run is over
 * only when one more listing brings nothing new. */
static path_list read_run(struct watch *watch)
{
    bool is_pending = false;
    for (;;) {
        path_list traces = follower_list(&watch->follower);
        size_t met = 0;
        is_pending |= read_files(watch, &traces, &met);
        watch->processes = watch->sources.count;
        watch->running = 0;
        vector_each(source, &watch->sources)
            watch->running += is_running(watch, *source);
        watch->is_over = (traces.count || watch->processes) && !watch->running && !is_pending;
        if (!watch->is_over || !met)
            return traces;
        inputs_free(&traces);
    }
}

static void replace(char **text, const char *with)
{
    free(*text);
    *text = must(strdup(with));
}

static void name_rows(struct watch *watch)
{

    vector_each(kernel, &watch->details.kernels) {
        struct row *row = index_pointer(&watch->row_of_symbol, digest_of_text((*kernel)->symbol));
        if (row) {
            replace(&row->label, (*kernel)->label);
            replace(&row->origin, (*kernel)->origin);
            row->is_shown = !(*kernel)->is_hidden;
            row->kernel = **kernel;
        }
    }
}

static int compare_times(const void *left, const void *right)
{
    uint64_t a = ((const struct code_event *)left)->event->at_ns;
    uint64_t b = ((const struct code_event *)right)->event->at_ns;
    return (a > b) - (a < b);
}

/* A load counts as a compile if the driver compiled PTX for it, or a compiler that we cannot see.
 */
static void list_compiles(struct watch *watch)
{
    code_event_list all = code_events(&watch->details);
    watch->compiles.count = 0;
    vector_each(each, &all)
        if (!each->load || each->load->image.format == TRACE_IMAGE_PTX ||
            (each->load->built == BUILT_LOADED && !each->load->is_from_seen_compiler))
            *APPEND(&watch->compiles) = *each;
    free(all.items);
    vector_sort(&watch->compiles, compare_times);
}

static void read_details(struct watch *watch, const path_list *traces)
{
    uint64_t fingerprint = traces->count + watch->is_over * SECOND_NS;
    bool any_gone = false;
    vector_each(source, &watch->sources) {
        fingerprint = digest_mix(fingerprint, (*source)->fingerprint);
        any_gone |= (*source)->listed_in != watch->readings;
    }
    if (fingerprint + any_gone == watch->details_fingerprint)
        return;
    watch->details_fingerprint = fingerprint + any_gone;

    /* A trace that is about to get its header is no error, but a reason to read again. */
    path_list ready = {0};
    vector_each(path, traces) {
        const struct file *file = index_pointer(&watch->file_of_path, digest_of_text(*path));
        if (file->source || watch->is_over || !is_just_created(*path))
            *APPEND(&ready) = *path;
        else
            watch->details_fingerprint = 0;
    }
    struct census *census = &watch->details;
    struct census_options options = *watch->options;
    options.merge_loads = traces->count > MANY_TRACES;
    census_free(census);
    census_read(census, &options, &ready);
    free((void *)ready.items);
    if (any_gone) {
        census->exact = false;
        census_note(census, "A trace was deleted or moved away; its launches up to then stay in "
                            "the counts.");
    }
    if (census->processes.count)
        census_finish(census);
    name_rows(watch);
    list_compiles(watch);
}

static void add_times(struct watch *watch, const struct census *stretch)
{
    if (!stretch->gpu.count && stretch->time.busy_ns == COUNT_UNKNOWN)
        return;
    watch->timed = stretch->options.stretch;
    watch->gpu = stretch->gpu;
    watch->time = stretch->time;
    vector_each(kernel, &stretch->kernels) {
        if (!(*kernel)->gpu.count)
            continue;
        struct row *row = row_of(watch, *kernel);
        row->gpu = (*kernel)->gpu;
        row->is_shown = !(*kernel)->is_hidden;
    }
}

/* A sampled total is an estimate, and may shrink from one reading to the next. So the times come
 * from the history, and a run with no times pays nothing for them. */
static void read_times(struct watch *watch, const path_list *traces)
{
    uint64_t seconds = (watch->interval_ns + SECOND_NS / 2) / SECOND_NS;
    seconds = !seconds ? 1 : seconds < MOST_TIMED_SECONDS ? seconds : MOST_TIMED_SECONDS;
    uint64_t end = watch->at_ns - watch->at_ns % SECOND_NS;
    struct stretch last = {end - seconds * SECOND_NS, end};
    if (!watch->is_over && memcmp(&last, &watch->timed, sizeof last) == 0)
        return;
    watch->timed = (struct stretch){0};
    watch->gpu = (struct gpu_time){0};
    bool is_timed = false;
    vector_each(source, &watch->sources)
        is_timed |= is_running(watch, *source) && (*source)->last_timed_ns >= last.from_ns;
    vector_each(row, &watch->rows)
        (*row)->gpu = (struct gpu_time){0};
    if (!is_timed)
        return;

    struct census_options options = *watch->options;
    options.stretch = last;
    options.merge_loads = true;
    options.keep_callers = false;
    struct census stretch;
    census_read(&stretch, &options, traces);
    wall_time_finish(&stretch);
    add_times(watch, &stretch);
    census_free(&stretch);
}

void watch_read(struct watch *watch)
{
    uint64_t spent_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    uint64_t at_ns = clock_ns(CLOCK_REALTIME);
    watch->total = (struct pace){.launches = watch->total.launches};
    vector_each(row, &watch->rows)
        (*row)->pace = (struct pace){.launches = (*row)->pace.launches};
    watch->readings++;

    uint64_t start_ns = steady_now_ns();
    path_list traces = read_run(watch);
    uint64_t middle_ns = start_ns + (steady_now_ns() - start_ns) / 2;
    watch->interval_ns = watch->steady_ns ? middle_ns - watch->steady_ns : 0;
    watch->steady_ns = middle_ns;
    watch->at_ns = at_ns;

    read_times(watch, &traces);
    read_details(watch, &traces);
    inputs_free(&traces);
    watch->reading_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - spent_ns;
}

uint64_t watch_next_due(const struct watch *watch, uint64_t interval_ns)
{
    uint64_t least_ns = (REST_FACTOR + 1) * watch->reading_ns;
    return watch->steady_ns + (interval_ns > least_ns ? interval_ns : least_ns);
}

double watch_rate(const struct watch *watch, const struct pace *pace)
{
    bool is_measured = watch->interval_ns && !pace->rate_is_unknown;
    return is_measured ? (double)pace->new_launches * SECOND_NS / (double)watch->interval_ns : NAN;
}

void watch_move_on(struct watch *watch)
{
    if (!follower_move_on(&watch->follower))
        return;
    struct follower follower = watch->follower;
    watch->follower.run = NULL;
    watch_free(watch);
    watch_start(watch, follower, watch->options);
}

void watch_free(struct watch *watch)
{
    vector_each(row, &watch->rows) {
        free((*row)->symbol);
        free((*row)->label);
        free((*row)->origin);
    }
    vector_each(source, &watch->sources)
        snapshot_free(&(*source)->counts);
    index_free_with_values(&watch->row_of_symbol);
    index_free_with_values(&watch->file_of_path);
    index_free_with_values(&watch->source_of_identity);
    free(watch->rows.items);
    free(watch->sources.items);
    free(watch->compiles.items);
    free(watch->follower.run);
    census_free(&watch->details);
}
