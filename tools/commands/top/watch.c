/* Each reading counts the traces that can still change, one at a time. Naming kernels and
 * following compiles costs far more, and is done only when a trace holds something new. */
#include "watch.h"

#include <sys/stat.h>
#include <time.h>

enum {
    SECOND_NS = 1000000000,
    MANY_TRACES = 64,  /* past which the same load in each would fill memory */
    BIRTH_SECONDS = 2, /* a trace is created before its header is written */
    REST_FACTOR = 9    /* so reading takes at most a tenth of a core */
};

struct count {
    struct row *row;
    uint64_t launches;
};

/* A process, whatever the names of its trace. */
struct source {
    VECTOR(struct count) counts;
    uint64_t launches, mark;
    uint64_t listed_in, read_in; /* numbers of readings */
    bool has_ended, is_settled;
};

struct file {
    struct source *source; /* NULL while it is unreadable */
    uint64_t listed_in;
};

static uint64_t now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
}

uint64_t steady_now_ns(void)
{
    return now_ns(CLOCK_MONOTONIC);
}

void watch_start(struct watch *watch, struct follower follower,
                 const struct census_options *options)
{
    *watch = (struct watch){.follower = follower, .options = options};
    census_init(&watch->details, options);
}

static struct row *row_of(struct watch *watch, const char *symbol)
{
    union index_value *slot = SLOT(&watch->row_of_symbol, digest_of_text(symbol));
    if (!slot->pointer) {
        struct row *row = NEW(struct row);
        row->symbol = must(strdup(symbol));
        *APPEND(&watch->rows) = slot->pointer = row;
    }
    return slot->pointer;
}

/* Counts only rise, and their sums must fit JSON's integers even for a damaged trace. */
static void advance(struct pace *pace, uint64_t *before, uint64_t now, bool is_timely)
{
    if (now <= *before)
        return;
    uint64_t room = INT64_MAX - pace->launches;
    uint64_t gain = now - *before < room ? now - *before : room;
    *before = now;
    pace->launches += gain;
    pace->gained += gain;
    pace->is_unmeasured |= !is_timely;
}

static void add_counts(struct watch *watch, struct source *source, const struct census *one,
                       bool is_timely)
{
    for (size_t i = 0; i < source->counts.count; i++)
        source->counts.items[i].row->position = i + 1;
    vector_each(kernel, &one->kernels) {
        if (!(*kernel)->launches)
            continue;
        struct row *row = row_of(watch, (*kernel)->symbol);
        if (!row->position) {
            APPEND(&source->counts)->row = row;
            row->position = source->counts.count;
        }
        advance(&row->pace, &source->counts.items[row->position - 1].launches, (*kernel)->launches,
                is_timely);
    }
    vector_each(count, &source->counts)
        count->row->position = 0;
    advance(&watch->total, &source->launches, one->totals.launches, is_timely);
}

/* Whether a trace that we meet for the first time holds nothing from before the last reading. One
 * that was copied in does. Code is loaded before it is launched. */
static bool began_after(const struct census *one, uint64_t at_ns)
{
    return (one->loads.count ? one->loads.items[0]->event.at_ns : one->started_ns) >= at_ns;
}

static struct source *source_of(struct watch *watch, const struct process *process)
{
    const uint64_t identity[] = {process->facts.run_id, process->facts.started_ns,
                                 process->facts.pid, digest_of_text(process->host).low};
    union index_value *slot =
        SLOT(&watch->source_of_identity, digest_of(identity, sizeof identity, 0));
    if (!slot->pointer)
        *APPEND(&watch->sources) = slot->pointer = NEW(struct source);
    return slot->pointer;
}

/* Changes with whatever would change a name, the list of compiles or a note. */
static uint64_t mark_of(const struct census *one, const struct source *source)
{
    size_t launched_variants = 0;
    vector_each(variant, &one->variants)
        launched_variants += (*variant)->launches > 0;
    const uint64_t traits[] = {one->kernels.count,   launched_variants,  one->builds.count,
                               one->loads.count,     one->notes.count,   one->gaps,
                               one->graph_flags,     one->lost_launches, one->late_is_defined,
                               source->counts.count, source->has_ended};
    return digest_of(traits, sizeof traits, (uintptr_t)source).high;
}

static void read_file(struct watch *watch, struct file *file, const char *path)
{
    struct census one;
    census_init(&one, watch->options);
    one.options.keep_callers = false;
    if (!census_add_trace(&one, path) && one.processes.count) {
        const struct process *process = one.processes.items[0];
        struct source *source = file->source = source_of(watch, process);
        uint64_t before = source->launches;
        bool is_first = source->read_in != watch->readings;
        bool has_ended = process->ended == ENDED_EXIT || process->ended == ENDED_CUT_SHORT;
        add_counts(watch, source, &one,
                   source->read_in ? source->read_in + 1 >= watch->readings
                                   : began_after(&one, watch->at_ns));
        /* Exit handlers may launch after the end is marked. */
        source->is_settled =
            is_first && has_ended && source->has_ended && source->launches == before;
        /* A copy of a live trace looks cut short. */
        source->has_ended = has_ended && (is_first || source->has_ended);
        source->read_in = watch->readings;
        source->mark = mark_of(&one, source);
    }
    census_free(&one);
}

static bool is_being_born(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           labs(time(NULL) - status.st_mtime) <= BIRTH_SECONDS;
}

/* Reads each file once in a reading. True when one of those may be yet to get its header. */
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
            is_pending |= is_being_born(*path);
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
            row->is_shown = census_shows(&watch->details, *kernel);
        }
    }
}

static int compare_times(const void *left, const void *right)
{
    uint64_t a = ((const struct entry *)left)->event->at_ns;
    uint64_t b = ((const struct entry *)right)->event->at_ns;
    return (a > b) - (a < b);
}

/* A load stands for a compile where the driver made one, or where one that we cannot see did. */
static void list_compiles(struct watch *watch)
{
    const struct census *census = &watch->details;
    watch->compiles.count = 0;
    vector_each(build, &census->builds)
        if (event_is_shown(census, &(*build)->event, (*build)->program))
            *APPEND(&watch->compiles) = (struct entry){&(*build)->event, .build = *build};
    vector_each(each, &census->loads) {
        const struct load *load = *each;
        if ((load->image.format == TRACE_IMAGE_PTX || load_built(load) == BUILT_LOADED) &&
            event_is_shown(census, &load->event, load->file))
            *APPEND(&watch->compiles) = (struct entry){&load->event, .load = load};
    }
    vector_sort(&watch->compiles, compare_times);
}

static void read_details(struct watch *watch, const path_list *traces)
{
    uint64_t mark = traces->count + watch->is_over * SECOND_NS;
    bool any_gone = false;
    vector_each(source, &watch->sources) {
        mark = digest_mix(mark, (*source)->mark);
        any_gone |= (*source)->listed_in != watch->readings;
    }
    if (mark + any_gone == watch->details_mark)
        return;
    watch->details_mark = mark + any_gone;

    struct census *census = &watch->details;
    census_free(census);
    census_init(census, watch->options);
    census->options.merge_loads = traces->count > MANY_TRACES;
    vector_each(path, traces) {
        const char *refusal = census_add_trace(census, *path);
        if (refusal && (watch->is_over || !is_being_born(*path))) {
            census->exact = false;
            census_note(census, "%s: %s", *path, refusal);
        } else if (refusal) {
            watch->details_mark = 0;
        }
    }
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

void watch_read(struct watch *watch)
{
    uint64_t spent_ns = now_ns(CLOCK_PROCESS_CPUTIME_ID);
    uint64_t at_ns = now_ns(CLOCK_REALTIME);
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

    read_details(watch, &traces);
    inputs_free(&traces);
    watch->cost_ns = now_ns(CLOCK_PROCESS_CPUTIME_ID) - spent_ns;
}

uint64_t watch_next_due(const struct watch *watch, uint64_t interval_ns)
{
    uint64_t least_ns = (REST_FACTOR + 1) * watch->cost_ns;
    return watch->steady_ns + (interval_ns > least_ns ? interval_ns : least_ns);
}

bool watch_rate(const struct watch *watch, const struct pace *pace, double *rate)
{
    bool is_measured = watch->interval_ns && !pace->is_unmeasured;
    *rate = is_measured ? (double)pace->gained * SECOND_NS / (double)watch->interval_ns : 0;
    return is_measured;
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
        free((*source)->counts.items);
    index_free_with_values(&watch->row_of_symbol);
    index_free_with_values(&watch->file_of_path);
    index_free_with_values(&watch->source_of_identity);
    free(watch->rows.items);
    free(watch->sources.items);
    free(watch->compiles.items);
    free(watch->follower.run);
    census_free(&watch->details);
}
