/* Creates, extends and frees the census. */
#include "census/load/model.h"

#include "census/load/scratch.h"
#include "names/demangle.h"
#include "names/label.h"

#include <fnmatch.h>
#include <math.h>

void census_init(struct census *census, const struct census_options *options)
{
    *census =
        (struct census){.options = *options,
                        .exact = true,
                        .late_is_defined = options->has_late_after,
                        .scope_is_empty = options->phase || options->range,
                        .started_ns = UINT64_MAX,
                        .time = {COUNT_UNKNOWN, COUNT_UNKNOWN, COUNT_UNKNOWN, COUNT_UNKNOWN, 0},
                        .memory = MEMORY_UNKNOWN,
                        .scratch = NEW(struct scratch)};
    for (enum trace_operation_kind kind = 0; kind < TRACE_OPERATION_KINDS; kind++)
        census->operations[kind].kind = kind;
}

void census_note(struct census *census, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_format_list(format, arguments);
    va_end(arguments);
    const char *note = text_pool_take(&census->texts, text);
    if (set_add(&census->scratch->seen, (const void *)&note, sizeof note))
        *APPEND(&census->notes) = note;
}

char *kernel_full_name(const struct kernel *kernel)
{
    char *name = must(names_demangle(kernel->symbol));
    char *valid = text_valid(name);
    free(name);
    return valid;
}

/* Frees `text`. */
static bool matches(const char *filter, char *text)
{
    bool match = strcasestr(text, filter) ||
                 (strpbrk(filter, "*?") && fnmatch(filter, text, FNM_CASEFOLD) == 0);
    free(text);
    return match;
}

struct kernel *census_kernel(struct census *census, const char *symbol)
{
    union index_value *slot = SLOT(&census->scratch->kernel_of_symbol, digest_of_pointer(symbol));
    if (slot->pointer)
        return slot->pointer;
    struct kernel *kernel = slot->pointer = NEW(struct kernel);
    *kernel =
        (struct kernel){.symbol = symbol, .position = census->kernels.count, .occupancy = NAN};
    memset(&kernel->resources, 0xff, sizeof kernel->resources);
    const char *filter = census->options.filter;
    kernel->is_hidden = filter && !matches(filter, must(strdup(symbol))) &&
                        !matches(filter, must(names_label(symbol))) &&
                        !matches(filter, kernel_full_name(kernel));
    return *APPEND(&census->kernels) = kernel;
}

bool event_is_shown(const struct census *census, const struct event *event, const char *name)
{
    const char *filter = census->options.filter;
    bool listed = !filter || (name && strcasestr(name, filter));
    vector_each(kernel, &event->kernels)
        listed = listed || census_shows(census, *kernel);
    return listed && !event->left_out;
}

uint64_t event_since_start(const struct census *census, const struct event *event)
{
    uint64_t since = 0;
    add_to(&since, event->at_ns > census->started_ns ? event->at_ns - census->started_ns : 0);
    return since;
}

void gpu_time_merge(struct gpu_time *sum, const struct gpu_time *more)
{
    add_to(&sum->idle_ns, more->idle_ns);
    if (!more->count && !more->total_ns)
        return;
    add_to(&sum->samples, more->samples);
    sum->variance += more->variance;
    sum->bias_ns += more->bias_ns;
    if (!sum->count || more->min_ns < sum->min_ns)
        sum->min_ns = more->min_ns;
    if (more->max_ns > sum->max_ns)
        sum->max_ns = more->max_ns;
    add_to(&sum->count, more->count);
    add_to(&sum->total_ns, more->total_ns);
}

uint64_t gpu_time_error(const struct gpu_time *time)
{
    return (uint64_t)fmin(ceil(2 * sqrt(time->variance) + time->bias_ns), (double)(INT64_MAX / 2));
}

bool census_has_ending(const struct census *census, enum ending ending)
{
    vector_each(process, &census->processes)
        if ((*process)->ended == ending)
            return true;
    return false;
}

bool census_tried_timing(const struct census *census)
{
    bool was_on = census->missing.gaps & TRACE_GAP_SAMPLING_YIELDED;
    vector_each(process, &census->processes)
        was_on |= (*process)->was_sampled || (*process)->record.gpu_time;
    return was_on;
}

const char *gpu_time_source(const struct census *census)
{
    return !census->gpu.count ? NULL : gpu_time_error(&census->gpu) ? "sampled" : "cupti";
}

void amounts_merge(struct amounts *sum, const struct amounts *more)
{
    add_to(&sum->count, more->count);
    add_to(&sum->bytes, more->bytes);
    add_to(&sum->host_ns, more->host_ns);
}

#define FREE_EACH(vector)         \
    do {                          \
        vector_each(item, vector) \
            free(*item);          \
        free((vector)->items);    \
    } while (0)

static void free_parts_of_process(struct process *process)
{
    free(process->path);
    core_dump_free(&process->dump);
    free(process->devices.items);
    vector_each(suspect, &process->last.suspects)
        free(suspect->launches.items);
    free(process->last.suspects.items);
    free(process->last.culprit.launches.items);
    free(process->last.blocked.items);
    vector_each(ledger, &process->ledgers)
        free(ledger->holders.items);
    free(process->ledgers.items);
}

void census_free(struct census *census)
{
    vector_each(kernel, &census->kernels) {
        free((*kernel)->label);
        free((*kernel)->configs.items);
        free((*kernel)->by_rank.items);
        free((*kernel)->by_resources.items);
    }
    vector_each(build, &census->builds) {
        free((*build)->parts.items);
        free((*build)->event.kernels.items);
    }
    vector_each(load, &census->loads)
        free((*load)->event.kernels.items);
    vector_each(process, &census->processes)
        free_parts_of_process(*process);
    vector_each(story, &census->stories)
        free((void *)story->processes.items);
    free(census->stories.items);
    free((void *)census->lagging.items);
    free(census->device_memory.items);
    vector_each(rank, &census->ranks) {
        free((*rank)->machines.items);
        free((*rank)->devices.items);
    }
    vector_each(call, &census->calls) {
        free(call->own.failures.items);
        free(call->nested.failures.items);
    }
    free(census->calls.items);
    collectives_free(&census->collectives);
    free(census->call_libraries.items);
    FREE_EACH(&census->ranks);
    FREE_EACH(&census->facts);
    FREE_EACH(&census->fact_keys);
    free(census->sync_sites.items);
    free(census->idle_sites.items);
    FREE_EACH(&census->processes);
    FREE_EACH(&census->kernels);
    FREE_EACH(&census->builds);
    FREE_EACH(&census->loads);
    FREE_EACH(&census->variants);
    free(census->notes.items);
    free(census->failed_launches.items);
    free(census->faults.items);
    FREE_EACH(&census->groups);
    FREE_EACH(&census->marks);
    index_free_with_values(&census->texts);

    struct scratch *scratch = census->scratch;

    free((void *)census->intervals.items);
    vector_each(interval, &scratch->intervals)
        free((*interval)->kernels.items);
    FREE_EACH(&scratch->intervals);
    free(scratch->busy_of_gpu.items);
    index_free_with_values(&scratch->owned);
    index_free(&scratch->kernel_of_symbol);
    index_free(&scratch->positions);
    index_free(&scratch->seen);
    index_free(&scratch->children);
    index_free(&scratch->merged);
    index_free(&scratch->fused);
    index_free(&scratch->folded_names);
    index_free(&scratch->shared_names);
    free(scratch->merged_launches.items);
    free(scratch);
}
