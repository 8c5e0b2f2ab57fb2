/* Gathers, while a trace is in memory, what findings rest on. */
#include "census/contexts.h"

enum {
    TINY_THREADS = 1024,
    TINY_NS = 5000,
    STEPS_AT_LEAST = 5
};

static const char *range_path(struct census *census, const step_list *steps)
{
    char *path = NULL;
    vector_each(step, steps) {
        if (step->range) {
            char *longer = path ? text_format("%s/%s", path, step->range)
                                : text_format("range %s", step->range);
            free(path);
            path = longer;
        }
    }
    return text_pool_take(&census->texts, path);
}

/* The user's line, or else the range; NULL with neither. */
static const char *place_of(struct intake *intake, const struct sighting *sighting)
{
    const step_list *steps = steps_of(intake, sighting->cell->context, sighting->capture, true);
    const struct step *step =
        step_to_change(steps, sighting->variant ? sighting->variant->kernel : NULL);
    return step ? step->place->line : range_path(intake->census, steps);
}

static void add_symptom(struct intake *intake, struct symptom *symptom,
                        const struct sighting *sighting, uint64_t count)
{
    add_to(&symptom->count, count);
    add_to(&symptom->gpu_ns, sighting->gpu.total_ns);
    if (count > symptom->at_place) {
        symptom->at_place = count;
        symptom->place =
            sighting->cell->context || sighting->capture ? place_of(intake, sighting) : NULL;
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
    /* A kernel known to be that short would gain nothing from a larger grid. */
    if (shape && stream && 2 * volume_of(shape->grid) <= stream->multiprocessors &&
        !(is_tiny && sighting->gpu.count)) {
        add_symptom(intake, &symptoms->narrow, sighting, count);
        intake->census->multiprocessors = stream->multiprocessors;
    }
}

void evidence_of_launches(struct intake *intake, const struct sighting *sighting)
{
    add_symptoms(intake, sighting, &sighting->variant->kernel->by_shape, sighting->launches);
}

void evidence_of_time(struct intake *intake, const struct sighting *sighting)
{
    add_symptoms(intake, sighting, &sighting->variant->kernel->by_time, sighting->gpu.count);
}

void evidence_of_instances(struct intake *intake, const struct trace_cell *cell)
{
    add_to(position_of(intake->census, intake->process, &cell->subject, sizeof cell->subject),
           cell->count);
}

/* A step is the outermost range around the wait that was entered again and again. */
static void find_step(struct intake *intake, trace_ref ref, struct wait_site *site)
{
    const char *name = NULL;
    uint64_t instances = 0;
    trace_ref step = 0;
    for (const struct trace_context *node; (node = trace_body(&intake->trace, ref, TRACE_CONTEXT));
         ref = node->parent < ref ? node->parent : 0) {
        uint64_t entered = node->kind == TRACE_CONTEXT_RANGE
                               ? *position_of(intake->census, intake->process, &ref, sizeof ref)
                               : 0;
        if (entered >= STEPS_AT_LEAST) {
            name = intake_text(intake, node->name);
            instances = entered;
            step = ref;
        }
    }
    const uint64_t member[] = {(uintptr_t)site->place, (uintptr_t)intake->process, step, 0};
    if (name && (!site->step || site->step == name) &&
        set_add(&intake->census->seen, member, sizeof member)) {
        site->step = name;
        add_to(&site->steps, instances);
    }
}

void evidence_of_operation(struct intake *intake, const struct sighting *sighting)
{
    bool is_wait = operation_class(sighting->operation) == WORK_WAITS;
    if (!is_wait && sighting->operation != TRACE_COPY_TO_HOST)
        return;
    struct census *census = intake->census;
    const char *place = place_of(intake, sighting);
    uint64_t *position = position_of(census, &census->wait_sites, &place, sizeof place);
    if (!*position) {
        APPEND(&census->wait_sites)->place = place;
        *position = census->wait_sites.count;
    }
    struct wait_site *site = &census->wait_sites.items[*position - 1];
    add_to(is_wait ? &site->waits : &site->copies, sighting->amounts.count);
    add_to(&site->host_ns, sighting->amounts.host_ns);
    find_step(intake, sighting->cell->context, site);
}
