/* Gathers, while a trace is in memory, what findings rest on. */
#include "census/contexts.h"
#include "census/findings.h"

enum {
    TINY_THREADS = 1024,
    TINY_NS = 5000,
    LONGEST_PATH = 4096,
    STEP_SHARE = 10 /* a step holds at least one launch in so many */
};

static const char *range_path(struct census *census, const step_list *steps)
{
    char *path = NULL;
    vector_each(step, steps) {
        if (!step->range)
            continue;
        bool is_too_long = path && strlen(path) > LONGEST_PATH;
        char *longer = text_format("%s%s%.*s", path ? path : "range", path ? "/" : " ",
                                   LONGEST_PATH, is_too_long ? "..." : step->range);
        free(path);
        path = longer;
        if (is_too_long)
            break;
    }
    return text_pool_take(&census->texts, path);
}

/* The user's line, or else the range; NULL with neither. */
static const char *place_of(struct intake *intake, trace_ref context, trace_ref capture,
                            const struct kernel *kernel)
{
    const step_list *steps = steps_of(intake, context, capture, true);
    const struct step *step = step_to_change(steps, kernel);
    return step ? step->place->line : range_path(intake->census, steps);
}

static void add_symptom(struct intake *intake, struct symptom *symptom,
                        const struct sighting *sighting, uint64_t count)
{
    add_to(&symptom->count, count);
    add_to(&symptom->gpu_ns, sighting->gpu.total_ns);
    if (count <= symptom->at_place)
        return;
    symptom->at_place = count;
    if (!symptom->pending) {
        APPEND(&intake->pending_places);
        symptom->pending = intake->pending_places.count;
    }
    intake->pending_places.items[symptom->pending - 1] = (struct pending_place){
        symptom, sighting->variant->kernel, sighting->cell->context, sighting->capture};
}

void evidence_find_places(struct intake *intake)
{
    vector_each(each, &intake->pending_places) {
        each->symptom->place = place_of(intake, each->context, each->capture, each->kernel);
        each->symptom->pending = 0;
    }
}

static double volume_of(const uint32_t extent[3])
{
    return (double)extent[0] * extent[1] * extent[2];
}

/* `count` launches or, when the sighting has times, timed kernels. */
static void add_symptoms(struct intake *intake, const struct sighting *sighting,
                         struct symptoms *symptoms, uint64_t count)
{
    const struct trace_shape *shape = trace_body(&intake->trace, sighting->shape, TRACE_SHAPE);
    const struct trace_stream *stream =
        trace_body(&intake->trace, sighting->cell->stream, TRACE_STREAM);
    bool is_tiny = sighting->gpu.count
                       ? sighting->gpu.total_ns / sighting->gpu.count < TINY_NS
                       : shape && shape->block[0] &&
                             volume_of(shape->grid) * volume_of(shape->block) <= TINY_THREADS;
    if (is_tiny && !sighting->from_graph)
        add_symptom(intake, &symptoms->tiny, sighting, count);
    /* A tiny kernel would gain nothing from a larger grid. */
    if (!is_tiny && shape && shape->grid[0] && stream &&
        2 * volume_of(shape->grid) <= stream->multiprocessors) {
        add_symptom(intake, &symptoms->narrow, sighting, count);
        intake->census->multiprocessors = stream->multiprocessors;
    }
}

/* NULL for what is no context. */
static struct memo *sums_of(const struct intake *intake, trace_ref context)
{
    const struct trace_context *node = trace_body(&intake->trace, context, TRACE_CONTEXT);
    return node ? memo_of(intake, node) : NULL;
}

/* The innermost range at or above a context, or 0. */
static trace_ref range_from(const struct intake *intake, trace_ref ref)
{
    for (const struct trace_context *node; (node = trace_body(&intake->trace, ref, TRACE_CONTEXT));
         ref = node->parent < ref ? node->parent : 0)
        if (node->kind == TRACE_CONTEXT_RANGE)
            return ref;
    return 0;
}

static trace_ref range_around(const struct intake *intake, trace_ref range)
{
    const struct trace_context *node = trace_body(&intake->trace, range, TRACE_CONTEXT);
    return node->parent < range ? range_from(intake, node->parent) : 0;
}

void evidence_of_launches(struct intake *intake, const struct sighting *sighting)
{
    add_symptoms(intake, sighting, &sighting->variant->kernel->by_shape, sighting->launches);
    struct memo *sums = sums_of(intake, sighting->cell->context);
    if (sums)
        add_to(&sums->launches, sighting->launches);
}

void evidence_sum_ranges(struct intake *intake)
{
    VECTOR(trace_ref) contexts = {0};
    trace_each(ref, &intake->trace, TRACE_CONTEXT)
        *APPEND(&contexts) = ref;
    vector_reverse(&contexts);
    vector_each(ref, &contexts) {
        const struct trace_context *node = trace_body(&intake->trace, *ref, TRACE_CONTEXT);
        struct memo *above = node->parent < *ref ? sums_of(intake, node->parent) : NULL;
        if (above)
            add_to(&above->launches, memo_of(intake, node)->launches);
    }
    free(contexts.items);
}

void evidence_of_time(struct intake *intake, const struct sighting *sighting)
{
    add_symptoms(intake, sighting, &sighting->variant->kernel->by_time, sighting->gpu.count);
}

void evidence_of_instances(struct intake *intake, const struct trace_cell *cell)
{
    add_to(&sums_of(intake, cell->subject)->instances, cell->count);
}

/* Of the ranges around the wait, the one entered most: an epoch is not a step. Nor is a range with
 * little of the work in it, such as one around a checkpoint. */
static void find_step(struct intake *intake, trace_ref context, struct wait_site *site)
{
    uint64_t instances = FEWEST_STEPS - 1;
    trace_ref step = 0;
    for (trace_ref range = range_from(intake, context); range;
         range = range_around(intake, range)) {
        uint64_t entered = sums_of(intake, range)->instances;
        uint64_t launches = sums_of(intake, range)->launches;
        if (entered > instances && launches && launches >= intake->process->launches / STEP_SHARE) {
            instances = entered;
            step = range;
        }
    }
    const struct trace_context *node = trace_body(&intake->trace, step, TRACE_CONTEXT);
    const char *name = node ? intake_text(intake, node->name) : NULL;
    const uint64_t member[] = {(uintptr_t)site->place, (uintptr_t)intake->process, step, 0};
    if (name && (!site->step || site->step == name) &&
        set_add(&intake->census->seen, member, sizeof member)) {
        site->step = name;
        add_to(&site->steps, instances);
    }
}

void evidence_of_operation(struct intake *intake, const struct sighting *sighting,
                           uint64_t after_launches)
{
    bool is_wait = operation_class(sighting->operation) == WORK_WAITS;
    if (!is_wait && sighting->operation != TRACE_COPY_TO_HOST)
        return;
    struct census *census = intake->census;
    const char *place = place_of(intake, sighting->cell->context, 0, NULL);
    uint64_t *position = position_of(census, &census->wait_sites, &place, sizeof place);
    if (!*position) {
        APPEND(&census->wait_sites)->place = place;
        *position = census->wait_sites.count;
    }
    struct wait_site *site = &census->wait_sites.items[*position - 1];
    add_to(is_wait ? &site->waits : &site->copies, after_launches);
    add_to(&site->all_copies, is_wait ? 0 : sighting->amounts.count);
    add_to(is_wait ? &site->wait_ns : &site->copy_ns, sighting->amounts.host_ns);
    find_step(intake, sighting->cell->context, site);
}
