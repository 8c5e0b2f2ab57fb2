#include "census/places.h"
#include "names/demangle.h"
#include "names/distinguish.h"
#include "names/label.h"

#include <inttypes.h>

void census_init(struct census *census, const struct census_options *options)
{
    *census = (struct census){.options = *options,
                              .exact = true,
                              .late_is_defined = options->has_late_after,
                              .scope_is_empty = options->phase || options->range,
                              .started_ns = UINT64_MAX};
}

uint64_t *position_of(struct census *census, const void *list, const void *key, size_t size)
{
    return &SLOT(&census->positions, digest_of(key, size, (uintptr_t)list))->number;
}

void add_once(struct census *census, text_list *list, const char *text)
{
    const void *member[] = {list, text};
    if (set_add(&census->seen, member, sizeof member))
        *APPEND(list) = text;
}

const char *intake_text(struct intake *intake, trace_ref ref)
{
    const struct trace_string *string = trace_body(&intake->trace, ref, TRACE_STRING);
    if (!string)
        return NULL;
    struct memo *memo = memo_of(intake, string);
    if (!memo->made)
        memo->made = (void *)text_pool_add(&intake->census->texts, string->text);
    return memo->made;
}

const char *intake_object(struct intake *intake, trace_ref ref)
{
    const char *path = intake_text(intake, ref);
    if (!path)
        return NULL;
    return *path ? basename(path) : intake->process->program;
}

const struct trace_context *intake_phase(const struct intake *intake, trace_ref context)
{
    const struct trace_context *node = trace_body(&intake->trace, context, TRACE_CONTEXT);
    return node && node->kind == TRACE_CONTEXT_PHASE ? node : NULL;
}

static struct kernel *look_up_kernel(struct intake *intake, trace_ref symbol)
{
    const char *text = intake_text(intake, symbol);
    if (!text)
        return NULL;
    union index_value *slot = SLOT(&intake->census->kernel_of_symbol, digest_of_pointer(text));
    if (!slot->pointer) {
        struct kernel *kernel = NEW(struct kernel);
        kernel->symbol = text;
        kernel->number = intake->census->kernels.count;
        *APPEND(&intake->census->kernels) = kernel;
        slot->pointer = kernel;
    }
    return slot->pointer;
}

/* Ranks meet their kernels in the same order, and a guess spares two misses of the cache. */
struct kernel *intake_kernel(struct intake *intake, trace_ref symbol)
{
    const kernel_list *kernels = &intake->census->kernels;
    const char *text = trace_text(&intake->trace, symbol);
    struct kernel *kernel =
        intake->next_kernel < kernels->count ? kernels->items[intake->next_kernel] : NULL;
    /* With a backslash, the census's text may stand for other bytes. */
    if (!text || !kernel || strcmp(kernel->symbol, text) != 0 || strchr(text, '\\'))
        kernel = look_up_kernel(intake, symbol);
    if (kernel)
        intake->next_kernel = kernel->number + 1;
    return kernel;
}

static enum ending ending_of(const struct trace *trace)
{
    if (trace->header.exited)
        return ENDED_EXIT;
    if (trace->liveness == TRACE_LIVENESS_UNKNOWN)
        return ENDED_UNKNOWN;
    return trace->liveness == TRACE_WRITER_ALIVE ? ENDED_RUNNING : ENDED_CUT_SHORT;
}

/* Pids repeat between hosts and containers. */
static const char *tag_of(struct census *census, const struct process *process)
{
    uint64_t earlier = (*position_of(census, &census->processes, &process->facts.pid,
                                     sizeof process->facts.pid))++;
    char *tag = earlier ? text_format("%" PRIu32 "#%" PRIu64, process->facts.pid, earlier + 1)
                        : text_format("%" PRIu32, process->facts.pid);
    return text_pool_take(&census->texts, tag);
}

static const char *text_or(const char *text, const char *fallback)
{
    return text ? text : fallback;
}

static struct process *add_process(struct intake *intake, const struct trace_process *facts)
{
    struct census *census = intake->census;
    struct process *process = NEW(struct process);
    *process = (struct process){
        .facts = *facts,
        .host = text_or(intake_text(intake, facts->host), ""),
        .command = text_or(intake_text(intake, facts->command), ""),
        .program = basename(text_or(intake_text(intake, facts->program), "program")),
        .ended = ending_of(&intake->trace),
        .exit_status = intake->trace.header.exit_status};
    process->tag = tag_of(census, process);
    *APPEND(&census->processes) = process;
    if (facts->started_ns < census->started_ns)
        census->started_ns = facts->started_ns;
    return process;
}

static void add_header(struct intake *intake)
{
    struct census *census = intake->census;
    const uint64_t *tallies = intake->trace.header.tallies;
    census->gaps |= intake->trace.header.gaps;
    add_to(&census->totals.unloads, tallies[TRACE_TALLY_UNLOADS]);
    add_to(&census->totals.unbalanced_pops, tallies[TRACE_TALLY_UNBALANCED_POPS]);
    add_to(&census->lost_events, tallies[TRACE_TALLY_LOST_EVENTS]);
    add_to(&census->lost_calls, tallies[TRACE_TALLY_LOST_CALLS]);
    add_to(&census->totals.loads, tallies[TRACE_TALLY_LOST_LOADS]);
    add_to(&census->totals.compiles, tallies[TRACE_TALLY_LOST_COMPILES]);
    add_to(&census->totals.refused, tallies[TRACE_TALLY_LOST_REFUSALS]);
    add_to(&census->totals.graph_launches, tallies[TRACE_TALLY_LOST_REPLAYS]);
    add_to(&census->totals.captured, tallies[TRACE_TALLY_LOST_CAPTURES]);

    trace_each(ref, &intake->trace, TRACE_UNHOOKED) {
        const struct trace_unhooked *unhooked = trace_body(&intake->trace, ref, TRACE_UNHOOKED);
        const char *name = text_or(intake_text(intake, unhooked->name), "a function");
        char *version = unhooked->version
                            ? text_format(" for driver version %" PRIu32, unhooked->version)
                            : text_format("%s", "");
        census_note(census,
                    "The program was given %s%s, a variant or copy that kprof does not know. Calls "
                    "to it were not seen, so counts may be a lower bound.",
                    name, version);
        free(version);
    }
}

const char *intake_open(struct intake *intake, const char *path)
{
    const char *refusal = trace_read(&intake->trace, path);
    if (refusal)
        return refusal;
    const struct trace *trace = &intake->trace;
    intake->memos = must(calloc(trace->successors.count + 1, sizeof *intake->memos));
    const struct trace_clock *clock =
        trace_body(trace, trace_next(trace, 0, TRACE_CLOCK), TRACE_CLOCK);
    if (clock)
        intake->clock = *clock;
    return NULL;
}

void intake_close(struct intake *intake)
{
    free(intake->steps.items);
    index_free(&intake->cells);
    free(intake->memos);
    free(intake->pending_places.items);
    index_free(&intake->groups);
    index_free(&intake->scopes);
    index_free(&intake->devices);
    trace_free(&intake->trace);
}

uint64_t event_since_start(const struct census *census, const struct event *event)
{
    uint64_t since = 0;
    add_to(&since, event->at_ns > census->started_ns ? event->at_ns - census->started_ns : 0);
    return since;
}

const char *census_add_trace(struct census *census, const char *path)
{
    struct intake intake = {.census = census,
                            .first_build = census->builds.count,
                            .first_load = census->loads.count,
                            .first_variant = census->variants.count};
    const char *refusal = intake_open(&intake, path);
    if (refusal)
        return refusal;
    const struct trace *trace = &intake.trace;
    const struct trace_process *facts =
        trace_body(trace, trace_next(trace, 0, TRACE_PROCESS), TRACE_PROCESS);
    intake.program_path = text_or(facts ? trace_text(trace, facts->program) : NULL, "program");
    refusal = facts ? intake_check_limits(&intake) : "cut off or damaged before its first record";
    if (refusal) {
        intake_close(&intake);
        return refusal;
    }

    /* The same trace may be named twice, or copied. */
    const struct {
        struct trace_process facts;
        struct digest host;
    } identity = {*facts, digest_of_text(text_or(trace_text(trace, facts->host), ""))};
    if (set_add(&census->seen, &identity, sizeof identity)) {
        intake.process = add_process(&intake, facts);
        census->bytes_read += trace->size;
        intake.process->path = must(strdup(path));
        intake.process->has_gpu_times = trace_next(trace, 0, TRACE_GPU_TIME);
        intake.process->id = text_pool_take(
            &census->texts,
            text_format("%016" PRIx64, digest_of(&identity, sizeof identity, 0).high));
        add_header(&intake);
        intake_wrappers(&intake);
        intake_devices(&intake);
        intake_events(&intake);
        intake_launches(&intake);
        intake_gpu_times(&intake);
        intake_rank(&intake);
        evidence_find_places(&intake);
        intake_find_leaders(&intake);
        if (census->options.merge_loads)
            intake_merge_twins(&intake);
        /* A running process may count what it defined after we read its header. */
        if (trace->damaged || (intake.dangling && trace->liveness != TRACE_WRITER_ALIVE)) {
            census->exact = false;
            census_note(census, "%s is cut off or damaged; only what is whole in it is counted.",
                        path);
        }
    }
    intake_close(&intake);
    return NULL;
}

char *kernel_full_name(const struct kernel *kernel)
{
    char *name = must(names_demangle(kernel->symbol));
    char *valid = text_valid(name);
    free(name);
    return valid;
}

static void label_kernels(struct census *census)
{
    size_t count = census->kernels.count;
    char **labels = must(calloc(count + 1, sizeof(char *)));
    const char **symbols = must(calloc(count + 1, sizeof(char *)));
    for (size_t i = 0; i < count; i++) {
        symbols[i] = census->kernels.items[i]->symbol;
        labels[i] = must(names_label(symbols[i]));
    }
    must(names_distinguish(labels, symbols, count) ? labels : NULL);
    for (size_t i = 0; i < count; i++) {
        census->kernels.items[i]->label = text_valid(labels[i]);
        free(labels[i]);
    }
    free(labels);
    free(symbols);
}

static int compare_shapes(const void *left, const void *right)
{
    const struct shape_count *a = left;
    const struct shape_count *b = right;
    int order = most_first(a->launches, b->launches);
    return order ? order : memcmp(&a->shape, &b->shape, sizeof a->shape);
}

static int compare_kernels(const void *left, const void *right, void *wanted)
{
    const struct kernel *a = *(struct kernel *const *)left;
    const struct kernel *b = *(struct kernel *const *)right;
    enum kernel_order by = *(enum kernel_order *)wanted;
    int order = by == BY_ORIGIN_THEN_LAUNCHES ? strcmp(a->origin, b->origin) : 0;
    if (by == BY_GPU_TIME)
        order = most_first(a->gpu.total_ns, b->gpu.total_ns);
    if (!order && by != BY_LABEL)
        order = most_first(a->launches, b->launches);
    return order ? order : strcmp(a->label, b->label);
}

static int compare_refusals(const void *left, const void *right)
{
    const struct refusal *a = left;
    const struct refusal *b = right;
    int order = most_first(a->count, b->count);
    if (!order)
        order = strcmp(a->kernel ? a->kernel->label : "", b->kernel ? b->kernel->label : "");
    return order ? order : (a->code > b->code) - (a->code < b->code);
}

void census_sort(struct census *census)
{
    vector_each(kernel, &census->kernels)
        vector_sort(&(*kernel)->shapes, compare_shapes);
    if (census->kernels.count)
        qsort_r(census->kernels.items, census->kernels.count, sizeof(struct kernel *),
                compare_kernels, &census->options.order);
    vector_sort(&census->refusals, compare_refusals);
}

void census_finish(struct census *census)
{
    if (census->options.order == BY_USUAL_ORDER)
        census->options.order = census->gpu.count ? BY_GPU_TIME : BY_LAUNCHES;
    label_kernels(census);
    ledger_follow_chains(census);
    kernels_attribute(census);
    groups_finish(census);

    vector_each(kernel, &census->kernels)
        census->totals.kernels += (*kernel)->launches > 0;
    census_sort(census);
    ranks_finish(census);
    scope_finish(census);
    calls_finish(census);
    notes_finish(census);
    time_notes_finish(census);
}

#define FREE_EACH(vector)         \
    do {                          \
        vector_each(item, vector) \
            free(*item);          \
        free((vector)->items);    \
    } while (0)

void census_free(struct census *census)
{
    vector_each(kernel, &census->kernels) {
        free((*kernel)->label);
        free((*kernel)->shapes.items);
        free((*kernel)->by_rank.items);
    }
    vector_each(build, &census->builds) {
        free((*build)->parts.items);
        free((*build)->event.kernels.items);
    }
    vector_each(load, &census->loads)
        free((*load)->event.kernels.items);
    vector_each(process, &census->processes) {
        free((*process)->path);
        free((*process)->devices.items);
    }
    vector_each(rank, &census->ranks) {
        free((*rank)->hosts.items);
        free((*rank)->devices.items);
    }
    vector_each(call, &census->calls) {
        free(call->own.failures.items);
        free(call->nested.failures.items);
    }
    free(census->calls.items);
    free(census->call_libraries.items);
    FREE_EACH(&census->ranks);
    FREE_EACH(&census->facts);
    FREE_EACH(&census->fact_keys);
    free(census->wait_sites.items);
    FREE_EACH(&census->processes);
    FREE_EACH(&census->kernels);
    FREE_EACH(&census->builds);
    FREE_EACH(&census->loads);
    FREE_EACH(&census->variants);
    free(census->notes.items);
    free(census->refusals.items);
    FREE_EACH(&census->groups);
    FREE_EACH(&census->marks);
    places_free(census);
    index_free_with_values(&census->texts);
    index_free_with_values(&census->raw_texts);
    index_free(&census->kernel_of_symbol);
    index_free(&census->positions);
    index_free(&census->seen);
    index_free(&census->children);
    index_free(&census->twins);
    free(census->shares.items);
}
