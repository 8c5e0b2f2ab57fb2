/* --by: every key is a text made of a launch's circumstances, and equal texts add up. */
#include "census/contexts.h"

#include <inttypes.h>

#define FOLDED "other"
#define NO_PHASE "(no phase)"
#define NO_RANGE "(no range)"
#define NO_STACK "(no stack)"
#define NO_CALL "(no call)"

static bool is_kernel_trait(enum group_key by)
{
    return by == BY_ORIGIN || by == BY_BUILT || by == BY_LIBRARY;
}

/* Takes over `key`. */
static char *within_process(const struct intake *intake, char *key)
{
    if (!intake->census->options.several_traces)
        return key;
    char *longer = text_format("pid %s %s", intake->process->tag, key);
    free(key);
    return longer;
}

static char *stream_key(const struct intake *intake, const struct trace_stream *stream)
{
    if (!stream || stream->kind == TRACE_STREAM_OTHER)
        return text_format(FOLDED);
    if (stream->kind == TRACE_STREAM_CREATED)
        return within_process(intake, text_format("stream %" PRIu64, stream->id));
    /* Each device has its own. */
    const char *name = stream->kind == TRACE_STREAM_DEFAULT ? "default" : "per-thread";
    return within_process(intake, stream->device > 0
                                      ? text_format("%s (device %" PRId32 ")", name, stream->device)
                                      : text_format("%s", name));
}

/* Every process may call its own device 0. */
static char *device_key(const struct intake *intake, const struct trace_stream *stream)
{
    if (!stream || stream->device < 0)
        return text_format("unknown");
    const char *uuid = intake_device(intake, stream->device);
    return uuid && intake->census->options.several_traces
               ? text_format("%s", uuid)
               : within_process(intake, text_format("%" PRId32, stream->device));
}

static char *thread_key(struct intake *intake, trace_ref ref)
{
    const struct trace_thread *thread = trace_body(&intake->trace, ref, TRACE_THREAD);
    if (!thread)
        return text_format(FOLDED);
    const char *name = intake_text(intake, thread->name);
    return within_process(intake, text_format("%" PRIu32 " %s", thread->tid, name ? name : ""));
}

static char *phase_key(struct intake *intake, trace_ref context)
{
    const struct trace_context *phase = intake_phase(intake, context);
    const char *name = phase ? intake_text(intake, phase->name) : NULL;
    return text_format("%s", name ? name : NO_PHASE);
}

/* NULL for the keys that are no single text. */
static char *key_of(struct intake *intake, const struct sighting *sighting, enum group_key by)
{
    const struct process *process = intake->process;
    const struct trace_stream *stream =
        trace_body(&intake->trace, sighting->cell->stream, TRACE_STREAM);
    switch (by) {
    case BY_SHAPE:
        return shape_text(trace_body(&intake->trace, sighting->shape, TRACE_SHAPE));
    case BY_STREAM:
        return stream_key(intake, stream);
    case BY_THREAD:
        return thread_key(intake, sighting->cell->thread);
    case BY_DEVICE:
        return device_key(intake, stream);
    case BY_PROCESS:
        return text_format("%s %s", process->tag, process->command);
    case BY_RANK:
        return process->facts.rank >= 0 ? text_format("%" PRId32, process->facts.rank)
                                        : text_format("(no rank)");
    case BY_PHASE:
        return phase_key(intake, sighting->cell->context);
    default:
        return NULL;
    }
}

static struct group *range_group(struct census *census, group_list *list, const step_list *steps)
{
    struct group *group = NULL;
    vector_each(step, steps) {
        if (step->place)
            continue;
        group = group_child(census, list, group, step->range ? step->range : FOLDED);
        if (step->domain)
            group->domain = step->domain;
    }
    return group ? group : group_child(census, list, NULL, NO_RANGE);
}

static struct group *stack_group(struct census *census, group_list *list, const step_list *steps,
                                 const struct kernel *kernel, bool *inferred)
{
    struct group *group = NULL;
    bool from_program = false;
    vector_each(step, steps) {
        const struct place *place = step->place;
        bool is_machinery = place && step_ownership(steps, step, kernel) == PLACE_MACHINERY;
        bool is_native = place && !place->is_python;
        /* Of the C library, the CUDA runtime and nvcc's stubs, only the way in says anything. */
        bool is_way_in = from_program && !step->opens_capture;
        from_program = is_native && !is_machinery;
        bool is_all_there_is = !group && step == &steps->items[steps->count - 1];
        if (step->range || (is_native && is_machinery && !is_way_in && !is_all_there_is))
            continue;
        group = place ? group_pooled_child(census, list, group, place->title)
                      : group_child(census, list, group, FOLDED);
        group->is_machinery = is_machinery;
        *inferred |= step->inferred;
    }
    return group ? group : group_child(census, list, NULL, NO_STACK);
}

static struct group *place_group(struct census *census, group_list *list, bool by_line,
                                 const step_list *steps, const struct kernel *kernel,
                                 bool *inferred)
{
    const struct step *step = step_to_change(steps, kernel);
    const char *name = NO_STACK;
    vector_each(each, steps)
        if (!each->place && !each->range)
            name = FOLDED;
    if (step) {
        name = by_line ? step->place->line : step->place->function;
        *inferred = step->inferred;
    }
    return group_child(census, list, NULL, name);
}

static struct group *find_group(struct intake *intake, group_list *list, enum group_key by,
                                const struct sighting *sighting, bool *inferred)
{
    struct census *census = intake->census;
    const struct kernel *kernel = sighting->variant ? sighting->variant->kernel : NULL;
    struct group *group = NULL;
    if (by == BY_RANGE || by == BY_STACK || by == BY_LINE || by == BY_FUNCTION) {
        const step_list *steps =
            steps_of(intake, sighting->cell->context, sighting->capture, by != BY_RANGE);
        group = by == BY_RANGE ? range_group(census, list, steps)
                : by == BY_STACK
                    ? stack_group(census, list, steps, kernel, inferred)
                    : place_group(census, list, by == BY_LINE, steps, kernel, inferred);
    } else if (by == BY_CALL) {
        group = call_group(intake, list, call_behind(intake, sighting));
        group = group ? group : group_child(census, list, NULL, NO_CALL);
    } else {
        char *key = key_of(intake, sighting, by);
        group = key ? group_child(census, list, NULL, key) : NULL;
        free(key);
    }
    if (group)
        group->is_placeholder = !strcmp(group->name, NO_PHASE) || !strcmp(group->name, NO_RANGE) ||
                                !strcmp(group->name, NO_STACK) || !strcmp(group->name, NO_CALL);
    return group;
}

/* Within a trace, sightings that agree in this have the same group. */
static uint64_t circumstance_of(const struct sighting *sighting, enum group_key by)
{
    switch (by) {
    case BY_SHAPE:
        return sighting->shape;
    case BY_STREAM:
    case BY_DEVICE:
        return sighting->cell->stream;
    case BY_THREAD:
        return sighting->cell->thread;
    case BY_RANGE:
    case BY_CALL:
    case BY_PHASE:
        return (uint64_t)sighting->cell->context << 32 | sighting->capture;
    default:
        return 0;
    }
}

/* NULL for a key that says nothing of such a sighting, or is known only at the end. */
static struct group *group_of(struct intake *intake, group_list *list, enum group_key by,
                              const struct sighting *sighting, bool *inferred)
{
    if (is_kernel_trait(by) ||
        (!sighting->variant && (by == BY_SHAPE || by == BY_STREAM || by == BY_DEVICE)))
        return NULL;
    /* These depend on the kernel too, whose host stub is no place. */
    if (by == BY_STACK || by == BY_LINE || by == BY_FUNCTION)
        return find_group(intake, list, by, sighting, inferred);
    const uint64_t key[] = {circumstance_of(sighting, by),
                            2 * by + (list == &intake->census->groups)};
    struct last_group *last = &intake->last_groups[key[1]];
    if (last->group && last->circumstance == key[0])
        return last->group;
    union index_value *slot = SLOT(&intake->groups, digest_of(key, sizeof key, 0));
    if (!slot->pointer)
        slot->pointer = find_group(intake, list, by, sighting, inferred);
    *last = (struct last_group){key[0], slot->pointer};
    return last->group;
}

static void add_fact(struct intake *intake, const struct sighting *sighting)
{
    struct census *census = intake->census;
    bool pooled = census->options.pool_facts;
    struct fact key = {.process = pooled ? NULL : intake->process,
                       .kernel = sighting->variant ? sighting->variant->kernel : NULL,
                       .operation = sighting->operation};
    for (enum group_key by = BY_NOTHING + 1; by < BY_KEYS; by++)
        if (!pooled || by == BY_RANGE || by == BY_STACK || by == BY_LINE || by == BY_CALL)
            key.keys[by] = group_of(intake, &census->fact_keys, by, sighting, &(bool){false});
    uint64_t *position = position_of(census, &census->facts, &key, offsetof(struct fact, launches));
    if (!*position) {
        *APPEND(&census->facts) = memcpy(NEW(struct fact), &key, sizeof key);
        *position = census->facts.count;
    }
    struct fact *fact = census->facts.items[*position - 1];
    add_to(&fact->launches, sighting->launches);
    add_to(&fact->from_graphs, sighting->from_graph ? sighting->launches : 0);
    gpu_time_merge(&fact->gpu, &sighting->gpu);
    amounts_merge(&fact->amounts, &sighting->amounts);
}

void group_sighting(struct intake *intake, const struct sighting *sighting)
{
    struct census *census = intake->census;
    if (!census_shows(census, sighting->variant ? sighting->variant->kernel : NULL))
        return;
    if (census->options.keep_facts)
        add_fact(intake, sighting);
    bool inferred = false;
    struct group *group = census->options.by ? group_of(intake, &census->groups, census->options.by,
                                                        sighting, &inferred)
                                             : NULL;
    if (group) {
        group_add(census, group, sighting);
        add_to(&group->inferred, inferred ? sighting->launches : 0);
    }
}

void group_instances(struct intake *intake, const struct trace_cell *cell)
{
    struct census *census = intake->census;
    if (census->options.by != BY_RANGE)
        return;
    const struct trace_context *node = trace_body(&intake->trace, cell->subject, TRACE_CONTEXT);
    group_list *list = node->kind == TRACE_CONTEXT_MARK ? &census->marks : &census->groups;
    add_to(&range_group(census, list, steps_of(intake, cell->subject, 0, false))->instances,
           cell->count);
}

static const char *late_key_of(enum group_key by, const struct variant *variant)
{
    const struct kernel *kernel = variant->kernel;
    if (by == BY_ORIGIN)
        return kernel->origin;
    if (by == BY_BUILT)
        return built_name(variant->load ? load_built(variant->load) : kernel->built);
    const char *library = variant->load ? load_library(variant->load) : kernel->library;
    return library ? library : "unknown";
}

static void note_missing_stacks(struct census *census)
{
    if (census->groups.count != 1 || strcmp(census->groups.items[0]->name, NO_STACK) != 0 ||
        census->gaps & TRACE_GAP_UNKNOWN_PYTHON)
        return;
    vector_each(process, &census->processes)
        if ((*process)->facts.stacks == TRACE_STACKS_PYTHON)
            census_note(census, "No Python code was behind these launches: try --stacks native.");
}

void groups_finish(struct census *census)
{
    enum group_key by = census->options.by;
    vector_each(each, &census->variants) {
        struct variant *variant = *each;
        if (is_kernel_trait(by) && (variant->launches || variant->gpu.count) &&
            census_shows(census, variant->kernel))
            group_add(
                census, group_child(census, &census->groups, NULL, late_key_of(by, variant)),
                &(struct sighting){variant, .launches = variant->launches, .gpu = variant->gpu});
    }
    note_missing_stacks(census);
    groups_sort(&census->groups, census->options.order);
    groups_sort(&census->marks, BY_LABEL);
}
