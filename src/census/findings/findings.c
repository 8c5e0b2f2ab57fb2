/* Runs every finding over a census, and puts the one with the most time at stake first. */
#include "census/findings/findings.h"

#include "census/findings/finding.h"

#include <math.h>

/* Processes that ran one after the other count as one, and helpers that launch nothing as none. */
static double processes_at_once(const struct census *census)
{
    uint64_t ns = 0;
    size_t count = 0;
    vector_each(process, &census->processes) {
        if (!(*process)->launches && census->totals.launches)
            continue;
        add_to(&ns, (*process)->life.to_ns - (*process)->life.from_ns);
        count++;
    }
    bool knows_run = census->time.run_ns != COUNT_UNKNOWN && census->time.run_ns;
    return fmax(1, knows_run ? fraction_of(ns, census->time.run_ns) : (double)count);
}

static double gpus_of(const struct census *census)
{
    struct index seen = {0};
    size_t gpus = 0;
    vector_each(process, &census->processes)
        vector_each(device, &(*process)->devices)
            gpus += set_add(&seen, *device, strlen(*device));
    index_free(&seen);
    return fmax(1, (double)gpus);
}

static struct recurring_gaps mean_gaps(const struct census *census, enum gap_kind kind,
                                       double scale)
{
    struct recurring_gaps gaps = gaps_of(census, kind);
    gaps.count = (uint64_t)ceil((double)gaps.count * scale);
    gaps.ns = (uint64_t)((double)gaps.ns * scale);
    return gaps;
}

static void measure_gpus(struct search *search)
{
    const struct census *census = search->census;
    const struct wall_time *time = &census->time;
    search->is_timed = census->gpu.count && census->gpu.count >= census->totals.launches / 2;
    search->has_gaps = search->is_timed && census->idle_sites.count;
    double idle_scale = search->gpu_scale = 1 / gpus_of(census);
    if (time->busy_ns != COUNT_UNKNOWN) {
        /* Kernels may overlap, and on a shared GPU one process may fill the gaps of another. */
        search->gpu_scale = fraction_of(time->busy_ns, census->gpu.total_ns);
        idle_scale = fmin(1 / (double)time->gpus, fraction_of(time->idle_ns, census->gpu.idle_ns));
    }
    search->gpu_scale = fmin(1, search->gpu_scale);
    search->short_gaps = mean_gaps(census, GAP_SHORT, idle_scale);
    search->long_gaps = mean_gaps(census, GAP_LONG, idle_scale);
    search->pause_ns = mean_gaps(census, GAP_PAUSE, idle_scale).ns;
}

/* A phase, a range, the time outside pauses, or a trace with no history took at least as long as
 * its GPUs or CPUs worked. */
static uint64_t least_run_ns(const struct search *search)
{
    const struct census *census = search->census;
    uint64_t gpu_ns = census->gpu.total_ns;
    add_to(&gpu_ns, census->gpu.idle_ns);
    gpu_ns = (uint64_t)((double)gpu_ns * search->gpu_scale);
    uint64_t cpu_ns = census->totals.compile_ns;
    add_to(&cpu_ns, census->totals.framework_compile_ns);
    add_to(&cpu_ns, census->totals.link_ns);
    add_to(&cpu_ns, census->totals.load_ns);
    for (enum work_class class = 0; class < WORK_CLASSES; class ++)
        add_to(&cpu_ns, census->work[class].host_ns);
    uint64_t launches = minus(census->totals.launches, census->totals.from_graphs);
    add_to(&cpu_ns, smaller(launches, INT64_MAX / LAUNCH_NS) * LAUNCH_NS);
    cpu_ns = per_process(search, cpu_ns);
    return gpu_ns > cpu_ns ? gpu_ns : cpu_ns;
}

static struct search search_in(const struct census *census)
{
    struct search search = {census, .processes = processes_at_once(census)};
    measure_gpus(&search);
    search.knows_run =
        census->time.run_ns != COUNT_UNKNOWN && !(census->missing.gaps & TRACE_GAP_PAUSED);
    search.run_ns = search.knows_run ? census->time.run_ns : least_run_ns(&search);
    /* A memcpy may wait for the kernels before it, as a sync does. */
    uint64_t wait_ns = census->work[WORK_SYNCS].host_ns;
    add_to(&wait_ns, census->work[WORK_MEMCPYS].host_ns);
    search.wait_ns = per_process(&search, wait_ns);
    search.cpu_ns = search.knows_run ? minus(census->time.wall_ns, search.wait_ns) : COUNT_UNKNOWN;
    return search;
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left;
    const struct finding *b = right;
    int order = most_first(a->ns, b->ns);
    return order ?: strcmp(a->kind, b->kind) ?: (a > b) - (a < b);
}

finding_list memory_findings_of(const struct census *census)
{
    struct search search = {.census = census};
    find_memory_growth(&search);
    return search.findings;
}

/* Advice on speed would distract from a crash, unless a part of the run was asked for. */
static bool has_crashed(const struct census *census)
{
    const struct census_options *options = &census->options;
    return census->stories.count && census->stories.items->state <= STATE_OUT_OF_MEMORY &&
           !options->phase && !options->range && !options->stretch.to_ns;
}

finding_list findings_of(const struct census *census)
{
    if (has_crashed(census))
        return memory_findings_of(census);
    struct search search = search_in(census);
    find_memory_growth(&search);
#define X(name) find_##name(&search);
    FINDINGS(X)
#undef X
    vector_sort(&search.findings, compare_findings);
    return search.findings;
}

void findings_free(finding_list *findings)
{
    vector_each(finding, findings) {
        free(finding->evidence);
        free(finding->place);
        free(finding->advice);
    }
    free(findings->items);
}
