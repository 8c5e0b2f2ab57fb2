/* Estimates GPU times from the samples of --sample, and adds the GPU's idle gaps.
 * docs/reference/sampling.md explains the estimate and its error. */
#include "census/load/samples.h"

#include "census/load/stages.h"

#include <math.h>

/* What the events themselves may get wrong, for each launch and as a share of its time. */
#define BIAS_NS 300.0
#define BIAS_SHARE 0.02
/* The spread that is assumed between launches, where there are too few samples to show it. */
#define SPREAD_OF_ONE_SAMPLE 0.3
#define LEAST_SPREAD 0.05
/* The error of a mean that is borrowed from the same launch configuration, or from any. */
#define ERROR_OF_SAME_CONFIG 0.25
#define ERROR_OF_OTHER_CONFIG 1.0

/* The samples of several cells together. */
struct pool {
    double launches, ns;
    uint64_t min_ns, max_ns;
};

static uint64_t whole_ns(double ns)
{
    return ns > 0 ? ns < (double)(INT64_MAX / 2) ? (uint64_t)(ns + 0.5) : INT64_MAX / 2 : 0;
}

static double sane(double number)
{
    return number > 0 ? fmin(number, 1e36) : 0;
}

/* When the preload takes back a slow first sample, the sum of that interval is short by as much. */
double samples_mean(const struct trace_samples *record, uint64_t weighted_ns, uint64_t weights)
{
    double mean = weights ? (double)weighted_ns / (double)weights : 0;
    return weights && record->min_ns <= record->max_ns
               ? fmin(fmax(mean, (double)record->min_ns), (double)record->max_ns)
               : mean;
}

static double mean_of(const struct trace_samples *record)
{
    return samples_mean(record, record->weighted_ns, record->weights);
}

static double range_of(const struct trace_samples *record)
{
    return ((double)record->max_ns - (double)record->min_ns) / mean_of(record);
}

/* The standard deviation of one launch, as a share of the mean. */
static double spread_of(const struct trace_samples *record)
{
    if (record->samples < 2)
        return NAN;
    double ns = sqrt(sane(record->variance) * (double)record->samples) / (double)record->weights;
    return sane(fmin(ns / mean_of(record), range_of(record) / 2));
}

void samples_remember_means(struct reader *reader)
{
    trace_each(ref, &reader->trace, TRACE_SAMPLES) {
        const struct trace_samples *record = trace_body(&reader->trace, ref, TRACE_SAMPLES);
        memo_of(reader, record)->mean_ns = mean_of(record);
        memo_of(reader, record)->spread = spread_of(record);
    }
}

/* How many kernels one count of the cell stands for. */
static uint64_t kernels_per_count(struct reader *reader, const struct trace_cell *cell)
{
    const struct trace_graph *graph = trace_body(&reader->trace, cell->subject, TRACE_GRAPH);
    if (!graph)
        return 1;
    struct memo *memo = memo_of(reader, graph);
    for (uint32_t i = memo->instances ? graph->count : 0; i < graph->count; i++)
        add_to(&memo->instances, graph->entries[i].times);
    return memo->instances;
}

struct kernel *graph_kernel(struct reader *reader, const struct trace_cell *cell)
{
    if (!trace_body(&reader->trace, cell->subject, TRACE_GRAPH))
        return NULL;
    char *name =
        text_format("graph of %s", COUNTED(kernels_per_count(reader, cell), "kernel", "kernels"));
    struct kernel *kernel =
        census_kernel(reader->census, text_pool_take(&reader->census->texts, name));
    kernel->is_graph = true;
    return kernel;
}

static struct variant *timed_variant(struct reader *reader, const struct trace_cell *cell)
{
    const struct trace_graph *graph = trace_body(&reader->trace, cell->subject, TRACE_GRAPH);
    if (!graph)
        return reader_variant(reader, cell->subject);
    struct memo *memo = memo_of(reader, graph);
    if (!memo->made) {
        struct variant *variant = memo->made = *APPEND(&reader->census->variants) =
            NEW(struct variant);
        variant->kernel = graph_kernel(reader, cell);
    }
    return memo->made;
}

/* Graphs with the same number of kernels share a row, but may do very different work. */
static struct pool *pool_of(struct reader *reader, struct index *pools,
                            const struct trace_cell *cell, bool by_config)
{
    const struct variant *variant = reader_variant(reader, cell->subject);
    const uintptr_t key[] = {variant ? (uintptr_t)variant->kernel : cell->subject,
                             by_config ? cell->config : UINTPTR_MAX};
    union index_value *slot = SLOT(pools, digest_of(key, sizeof key, 0));
    return slot->pointer = slot->pointer ? slot->pointer : NEW(struct pool);
}

static void add_to_pool(struct pool *pool, const struct trace_samples *record)
{
    if (!pool->launches || record->min_ns < pool->min_ns)
        pool->min_ns = record->min_ns;
    pool->max_ns = record->max_ns > pool->max_ns ? record->max_ns : pool->max_ns;
    pool->launches += (double)record->launches;
    pool->ns += (double)record->launches * mean_of(record);
}

static struct gpu_time own_estimate(const struct trace_samples *record, double launches,
                                    double spread_in_run)
{
    double samples = record->samples ? (double)record->samples : 1;
    double scale = launches / (double)record->weights;
    double unsampled_ns = fmax(launches - samples, 0) * mean_of(record);
    double spread = samples > 1 ? LEAST_SPREAD : SPREAD_OF_ONE_SAMPLE;
    /* A stretch may have only one sample, but the shortest and longest are of the whole run. */
    if (!isnan(spread_in_run))
        spread = fmin(spread, fmax(LEAST_SPREAD, range_of(record)));
    /* Its few samples may also agree by chance, where those of the whole run do not. */
    double variance =
        fmax(record->variance * scale * scale, pow(spread_in_run * unsampled_ns, 2) / samples);
    /* The launches after the last sample add the spread of one more sample. */
    double tail_ns = fmax(launches - (double)record->weights, 0) * mean_of(record);
    double tail_spread = (double)(record->max_ns - record->min_ns) / 4 / (double)record->max_ns;
    return (struct gpu_time){.total_ns = whole_ns(launches * mean_of(record)),
                             .min_ns = record->min_ns,
                             .max_ns = record->max_ns,
                             .samples = record->samples,
                             .variance = sane(variance) + pow(spread * unsampled_ns, 2) / samples +
                                         sane(pow(tail_spread * tail_ns, 2))};
}

static struct gpu_time borrowed_estimate(struct pool pool, double error, double launches)
{
    double ns = launches * pool.ns / pool.launches;
    return (struct gpu_time){.total_ns = whole_ns(ns),
                             .min_ns = pool.min_ns,
                             .max_ns = pool.max_ns,
                             .bias_ns = error * ns};
}

/* Its count is 0 if the kernel has no sample at all. */
static struct gpu_time estimate(struct reader *reader, struct index *pools,
                                const struct trace_samples *record, const struct trace_cell *cell)
{
    uint64_t count = record->launches < cell->count ? record->launches : cell->count;
    double launches = (double)count;
    struct pool in_run = {1, memo_of(reader, record)->mean_ns, record->min_ns, record->max_ns};
    const struct pool *same = pool_of(reader, pools, cell, true);
    const struct pool *any = pool_of(reader, pools, cell, false);
    struct gpu_time time;
    if (record->weights)
        time = own_estimate(record, launches, memo_of(reader, record)->spread);
    else if (in_run.ns > 0 || same->launches)
        time = borrowed_estimate(in_run.ns > 0 ? in_run : *same, ERROR_OF_SAME_CONFIG, launches);
    else if (any->launches)
        time = borrowed_estimate(*any, ERROR_OF_OTHER_CONFIG, launches);
    else
        return (struct gpu_time){0};
    time.count = count < INT64_MAX ? count : INT64_MAX;
    time.min_ns = whole_ns((double)time.min_ns);
    time.max_ns = whole_ns((double)time.max_ns);
    time.bias_ns += BIAS_NS * launches + BIAS_SHARE * (double)time.total_ns;
    return time;
}

typedef VECTOR(const struct trace_timed_place *) timed_place_list;

static uint64_t part_of(uint64_t whole, double from, double to)
{
    return whole_ns((double)whole * to) - whole_ns((double)whole * from);
}

/* Each stack gets the share of the cell's time that its samples had. */
static void tell_by_stack(struct reader *reader, struct activity whole,
                          const timed_place_list *places)
{
    double sum = 0;
    vector_each(place, places)
        sum += (double)(*place)->weighted_ns;
    double done = 0;
    vector_each(each, places) {
        const struct trace_timed_place *place = *each;
        double share = (double)place->weighted_ns / sum;
        double until = each + 1 == places->items + places->count ? 1 : done + share;
        struct trace_cell cell = *whole.cell;
        cell.context = place->context;
        struct activity part = whole;
        part.cell = &cell;
        part.gpu.total_ns = part_of(whole.gpu.total_ns, done, until);
        part.gpu.count = part_of(whole.gpu.count, done, until);
        part.gpu.samples = part_of(whole.gpu.samples, done, until);
        part.gpu.bias_ns *= share;
        /* Which stacks the samples happened to hit is a further source of error. If they all hit
         * one, each of them makes it less likely that there is another at all. */
        part.gpu.variance = whole.gpu.variance * share +
                            sane(place->squares * pow((double)whole.gpu.total_ns / sum, 2)) *
                                fmax(1 - share, pow(2 + (double)whole.gpu.samples, -2));
        done = until;
        if (reader_spend(reader, reader->listener->steps_per_activity))
            reader->listener->on_activity(reader, &part);
    }
}

/* A finding names the stack whose samples had most of the cell's time. */
static void tell_findings(struct reader *reader, struct activity activity,
                          const timed_place_list *places)
{
    struct trace_cell cell = *activity.cell;
    uint64_t most_ns = 0;
    for (size_t i = 0; places && !reader->process->record.stacks && i < places->count; i++) {
        if (places->items[i]->weighted_ns > most_ns) {
            most_ns = places->items[i]->weighted_ns;
            cell.context = places->items[i]->context;
        }
    }
    activity.cell = &cell;
    evidence_of_time(reader, &activity);
}

static void add_estimate(struct reader *reader, const struct trace_cell *cell, struct gpu_time time,
                         const timed_place_list *places)
{
    struct activity activity = {timed_variant(reader, cell), cell, cell->config, .gpu = time};
    if (!activity.variant || !time.count || !scope_includes(reader, cell->context, 0))
        return;
    activity.from_graph = activity.variant->kernel->is_graph;
    gpu_time_merge(&activity.variant->kernel->gpu, &time);
    /* Elsewhere the count is that of kernels, to show whether all launches have a time. */
    activity.gpu.count = whole_ns((double)time.count * (double)kernels_per_count(reader, cell));
    activity.gpu.count += !activity.gpu.count;
    gpu_time_merge(&activity.variant->gpu, &activity.gpu);
    add_to_device(reader, &activity);
    tell_findings(reader, activity, places);
    if (places && reader->listener->wants_stacks && !reader->process->record.stacks)
        tell_by_stack(reader, activity, places);
    else
        reader->listener->on_activity(reader, &activity);
}

static struct index places_by_cell(const struct trace *trace)
{
    struct index lists = {0};
    trace_each(ref, trace, TRACE_TIMED_PLACE) {
        const struct trace_timed_place *place = trace_body(trace, ref, TRACE_TIMED_PLACE);
        if (!place->weighted_ns)
            continue;
        union index_value *slot = SLOT(&lists, digest_of_number(place->cell));
        timed_place_list *list = slot->pointer =
            slot->pointer ? slot->pointer : NEW(timed_place_list);
        *APPEND(list) = place;
    }
    return lists;
}

static void free_places(const struct trace *trace, struct index *lists)
{
    trace_each(ref, trace, TRACE_TIMED_PLACE) {
        const struct trace_timed_place *place = trace_body(trace, ref, TRACE_TIMED_PLACE);
        timed_place_list *list = index_remove(lists, digest_of_number(place->cell)).pointer;
        if (list)
            free((void *)list->items);
        free(list);
    }
    index_free(lists);
}

void read_samples(struct reader *reader)
{
    const struct trace *trace = &reader->trace;
    struct index pools = {0};
    struct index places = places_by_cell(trace);
    trace_each(ref, trace, TRACE_SAMPLES) {
        const struct trace_samples *record = trace_body(trace, ref, TRACE_SAMPLES);
        const struct trace_cell *cell = reader_cell(reader, record->cell);
        for (int by_config = 0; cell && record->weights && record->launches && by_config < 2;
             by_config++)
            add_to_pool(pool_of(reader, &pools, cell, by_config), record);
    }
    trace_each(ref, trace, TRACE_SAMPLES) {
        const struct trace_samples *record = trace_body(trace, ref, TRACE_SAMPLES);
        const struct trace_cell *cell = reader_cell(reader, record->cell);
        if (!cell || !record->launches ||
            !reader_spend(reader, reader->listener->steps_per_activity))
            continue;
        reader->process->was_sampled = true;
        struct gpu_time time = estimate(reader, &pools, record, cell);
        add_to(&reader->watched_launches,
               whole_ns((double)time.count * (double)kernels_per_count(reader, cell)));
        add_estimate(reader, cell, time, index_pointer(&places, digest_of_number(record->cell)));
    }
    index_free_with_values(&pools);
    free_places(trace, &places);
}

void read_idle_gaps(struct reader *reader, uint64_t most_ns)
{
    const struct trace *trace = &reader->trace;
    double sum = 0;
    trace_each(ref, trace, TRACE_TIMED_PLACE)
        sum += (double)((const struct trace_timed_place *)trace_body(trace, ref, TRACE_TIMED_PLACE))
                   ->idle_ns;
    /* The preload sees gaps where it underestimates a kernel, or has no time for it yet. */
    double scale = fmin(1, (double)most_ns / sum);
    trace_each(ref, trace, TRACE_TIMED_PLACE) {
        const struct trace_timed_place *place = trace_body(trace, ref, TRACE_TIMED_PLACE);
        const struct trace_cell *launched =
            place->idle_ns ? reader_cell(reader, place->cell) : NULL;
        if (!launched || !reader_spend(reader, reader->listener->steps_per_activity) ||
            !scope_includes(reader, place->context, 0))
            continue;
        struct trace_cell cell = *launched;
        cell.context = place->context;
        struct activity activity = {timed_variant(reader, launched), &cell, cell.config,
                                    .gpu.idle_ns = whole_ns((double)place->idle_ns * scale)};
        if (!activity.variant || !activity.gpu.idle_ns)
            continue;
        gpu_time_merge(&reader->census->gpu, &activity.gpu);
        gpu_time_merge(&activity.variant->gpu, &activity.gpu);
        gpu_time_merge(&activity.variant->kernel->gpu, &activity.gpu);
        reader->listener->on_activity(reader, &activity);
        evidence_of_idle(reader, &activity, place->gaps);
    }
}
