/* Collects the numbers that findings need, while a trace is in memory. */
#include "census/load/contexts.h"
#include "census/load/folding.h"
#include "census/load/stages.h"
#include "census/load/words.h"

enum {
    TINY_THREADS = 1024,
    TINY_NS = 5000,
    LONGEST_PATH = 4096,
    STEP_SHARE = 10 /* a range is a step only if it holds a tenth of the launches */
};

static const char *range_path(struct census *census, const level_list *levels)
{
    char *path = NULL;
    vector_each(level, levels) {
        if (!level->range)
            continue;
        bool is_too_long = path && strlen(path) > LONGEST_PATH;
        char *longer = text_format("%s%s%.*s", path ? path : "range", path ? "/" : " ",
                                   LONGEST_PATH, is_too_long ? "..." : level->range);
        free(path);
        path = longer;
        if (is_too_long)
            break;
    }
    return text_pool_take(&census->texts, path);
}

/* Returns the user's line, or else the range, or else NULL. */
static const char *place_of(struct reader *reader, trace_ref context, trace_ref capture,
                            const struct kernel *kernel)
{
    const level_list *levels = levels_of(reader, context, capture, true);
    const struct level *level = innermost_user_frame(levels, kernel);
    return level ? level_name(reader, level, level->place->line)
                 : range_path(reader->census, levels);
}

static void add_symptom(struct reader *reader, struct symptom *symptom,
                        const struct activity *activity, uint64_t count)
{
    add_to(&symptom->count, count);
    add_to(&symptom->gpu_ns, activity->gpu.total_ns);
    uint64_t weight = activity->gpu.count ? activity->gpu.total_ns : count;
    if (weight <= symptom->at_place)
        return;
    symptom->at_place = weight;
    if (!symptom->pending) {
        APPEND(&reader->pending_places);
        symptom->pending = reader->pending_places.count;
    }
    reader->pending_places.items[symptom->pending - 1] = (struct pending_place){
        symptom, activity->variant->kernel, activity->cell->context, activity->capture};
}

void evidence_find_places(struct reader *reader)
{
    vector_each(each, &reader->pending_places) {
        each->symptom->place = place_of(reader, each->context, each->capture, each->kernel);
        each->symptom->pending = 0;
    }
}

static double volume_of(const uint32_t extent[3])
{
    return (double)extent[0] * extent[1] * extent[2];
}

/* `count` is the number of launches, or of timed launches if the activity has GPU times. */
static void add_symptoms(struct reader *reader, const struct activity *activity,
                         struct symptoms *symptoms, uint64_t count)
{
    const struct trace_launch_config *config =
        trace_body(&reader->trace, activity->config, TRACE_LAUNCH_CONFIG);
    const struct trace_stream *stream =
        trace_body(&reader->trace, activity->cell->stream, TRACE_STREAM);
    bool is_tiny = activity->gpu.count
                       ? activity->gpu.total_ns / activity->gpu.count < TINY_NS
                       : config && config->block[0] &&
                             volume_of(config->grid) * volume_of(config->block) <= TINY_THREADS;
    if (is_tiny && !activity->from_graph)
        add_symptom(reader, &symptoms->tiny, activity, count);
    /* A tiny kernel would gain nothing from a larger grid. */
    if (!is_tiny && config && config->grid[0] && stream &&
        2 * volume_of(config->grid) <= stream->sm_count) {
        add_symptom(reader, &symptoms->small_grid, activity, count);
        double unused = 1 - volume_of(config->grid) / stream->sm_count;
        add_to(&symptoms->small_grid.unused_ns,
               (uint64_t)(unused * (double)activity->gpu.total_ns));
        reader->census->sm_count = stream->sm_count;
    }
}

/* Returns NULL if `context` is not one. */
static struct memo *sums_of(const struct reader *reader, trace_ref context)
{
    const struct trace_context *node = trace_body(&reader->trace, context, TRACE_CONTEXT);
    return node ? memo_of(reader, node) : NULL;
}

/* The innermost range at or above a context, or 0. */
static trace_ref range_from(const struct reader *reader, trace_ref ref)
{
    for (const struct trace_context *node; (node = trace_body(&reader->trace, ref, TRACE_CONTEXT));
         ref = node->parent < ref ? node->parent : 0)
        if (node->kind == TRACE_CONTEXT_RANGE)
            return ref;
    return 0;
}

static trace_ref range_around(const struct reader *reader, trace_ref range)
{
    const struct trace_context *node = trace_body(&reader->trace, range, TRACE_CONTEXT);
    return node->parent < range ? range_from(reader, node->parent) : 0;
}

void evidence_of_launches(struct reader *reader, const struct activity *activity)
{
    add_symptoms(reader, activity, &activity->variant->kernel->by_config, activity->launches);
    struct memo *sums = sums_of(reader, activity->cell->context);
    if (sums)
        add_to(&sums->launches, activity->launches);
}

void evidence_sum_ranges(struct reader *reader)
{
    VECTOR(trace_ref) contexts = {0};
    trace_each(ref, &reader->trace, TRACE_CONTEXT)
        *APPEND(&contexts) = ref;
    vector_reverse(&contexts);
    vector_each(ref, &contexts) {
        const struct trace_context *node = trace_body(&reader->trace, *ref, TRACE_CONTEXT);
        struct memo *above = node->parent < *ref ? sums_of(reader, node->parent) : NULL;
        if (above)
            add_to(&above->launches, memo_of(reader, node)->launches);
    }
    free(contexts.items);
}

void evidence_of_time(struct reader *reader, const struct activity *activity)
{
    struct kernel *kernel = activity->variant->kernel;
    if (kernel->is_graph)
        return;
    add_symptoms(reader, activity, &kernel->by_time, activity->gpu.count);
    add_symptom(reader, &kernel->by_time.any, activity, activity->gpu.count);
}

static bool is_in_pytorch(struct reader *reader, trace_ref context)
{
    vector_each(level, levels_of(reader, context, 0, true))
        if (level->place && level->place->is_python &&
            strncmp(level->place->function, "torch.", strlen("torch.")) == 0)
            return true;
    return false;
}

void evidence_of_idle(struct reader *reader, const struct activity *activity, uint64_t gaps)
{
    struct census *census = reader->census;
    const struct kernel *kernel = activity->variant->kernel;
    const char *place = place_of(reader, activity->cell->context, 0, kernel);
    const void *key[] = {place, kernel, reader->process};
    struct idle_site *site = FIND_OR_APPEND(census, &census->idle_sites, key);
    site->place = place;
    site->kernel = kernel;
    site->is_in_pytorch |= is_in_pytorch(reader, activity->cell->context);
    struct gaps *sum = &site->by_class[trace_gap_class(activity->gpu.idle_ns / (gaps ? gaps : 1))];
    add_to(&sum->ns, activity->gpu.idle_ns);
    add_to(&sum->count, gaps);
}

void evidence_of_instances(struct reader *reader, const struct trace_cell *cell)
{
    add_to(&sums_of(reader, cell->subject)->instances, cell->count);
}

/* Of the ranges around a sync, the step is the one that was entered most often, so not the epoch.
 * A range with few launches, such as one around a checkpoint, is not a step either. */
static void find_step(struct reader *reader, trace_ref context, struct sync_site *site)
{
    uint64_t instances = FEWEST_STEPS - 1;
    trace_ref step = 0;
    for (trace_ref range = range_from(reader, context); range;
         range = range_around(reader, range)) {
        uint64_t entered = sums_of(reader, range)->instances;
        uint64_t launches = sums_of(reader, range)->launches;
        if (entered > instances && launches && launches >= reader->process->launches / STEP_SHARE) {
            instances = entered;
            step = range;
        }
    }
    const struct trace_context *node = trace_body(&reader->trace, step, TRACE_CONTEXT);
    const char *name = node ? context_name(reader, node) : NULL;
    const uint64_t member[] = {(uint64_t)(site - reader->census->sync_sites.items),
                               (uintptr_t)reader->process, step, 0};
    if (name && (!site->step || site->step == name) &&
        set_add(&reader->census->scratch->seen, member, sizeof member)) {
        site->step = name;
        add_to(&site->steps, instances);
    }
}

void evidence_of_operation(struct reader *reader, const struct activity *activity,
                           uint64_t after_launches)
{
    bool is_sync = operation_class(activity->operation) == WORK_SYNCS;
    if (!is_sync && activity->operation != TRACE_MEMCPY_TO_HOST)
        return;
    struct census *census = reader->census;
    const char *place = place_of(reader, activity->cell->context, 0, NULL);
    /* Without stacks, only its kind tells a last sync of the device from a loop's syncs. */
    const uintptr_t key[] = {(uintptr_t)place, activity->operation == TRACE_SYNC_DEVICE};
    struct sync_site *site = FIND_OR_APPEND(census, &census->sync_sites, key);
    site->place = place;
    add_to(is_sync ? &site->syncs : &site->memcpys, after_launches);
    add_to(&site->all_memcpys, is_sync ? 0 : activity->amounts.count);
    add_to(is_sync ? &site->sync_ns : &site->memcpy_ns, activity->amounts.host_ns);
    find_step(reader, activity->cell->context, site);
}
