/* Finds a line or range that makes the CPU wait for the GPU in every step of a loop. */
#include "census/findings/finding.h"

enum {
    LONGEST_STEP = 5000, /* launches; the driver's queue would stall a longer step anyway */
    BLOCKING_MEMCPY_NS = 5000,
};

static int rarest_first(const void *left, const void *right)
{
    const struct kernel *a = *(struct kernel *const *)left;
    const struct kernel *b = *(struct kernel *const *)right;
    return a->launches == b->launches  ? strcmp(a->label, b->label)
           : a->launches > b->launches ? 1
                                       : -1;
}

/* Without ranges, we take the rarest kernel to run once a step. The rarest 1% of the launches are
 * skipped first, as set-up and logging. Returns NULL for a run with no loop. */
static const struct kernel *once_a_step(const struct census *census)
{
    kernel_list repeated = {0};
    vector_each(kernel, &census->kernels)
        if ((*kernel)->launches >= FEWEST_STEPS)
            *APPEND(&repeated) = *kernel;
    vector_sort(&repeated, rarest_first);
    const struct kernel *found = NULL;
    uint64_t launches = 0;
    for (size_t i = 0; i < repeated.count && !found; i++) {
        add_to(&launches, repeated.items[i]->launches);
        found = fraction_of(launches, census->totals.launches) >= 0.01 ? repeated.items[i] : NULL;
    }
    free(repeated.items);
    return found;
}

/* A memcpy to the host is a sync too, if it blocks. */
static struct amounts stalls_at(const struct sync_site *site)
{
    struct amounts stalls = {.count = site->syncs, .host_ns = site->sync_ns};
    if (site->all_memcpys && site->memcpy_ns / site->all_memcpys >= BLOCKING_MEMCPY_NS) {
        stalls.count = site->memcpys > site->syncs ? site->memcpys : site->syncs;
        add_to(&stalls.host_ns, site->memcpy_ns);
    }
    return stalls;
}

/* Without the sync, the CPU would work during its wait and the GPU during its gaps. So the smaller
 * of the two is at stake. If the gaps are unknown, the time that the CPU works limits them. */
static uint64_t stake_of(const struct search *search, struct amounts stalls)
{
    uint64_t idle_ns = search->has_gaps ? search->short_gaps.ns
                                        : smaller(search->cpu_ns, search->census->time.idle_ns);
    return smaller(per_process(search, stalls.host_ns), idle_ns);
}

/* Under --sample a sync has no stack, but the launch after it has. */
static void add_place(const struct search *search, const struct sync_site *site,
                      struct finding *finding)
{
    bool has_stacks = false;
    vector_each(process, &search->census->processes)
        has_stacks |= (*process)->record.stacks;
    const char *next = has_stacks ? NULL : search->short_gaps.places[0];
    if (site->place)
        finding->place = text_format("%s", site->place);
    if (next && next != site->place)
        text_append(&finding->place, ", ", "before the launch at %s", next);
    if (!finding->place && !has_stacks)
        text_append(&finding->advice, ". ", "--stacks python or --stacks native finds the line");
}

void find_sync_every_step(struct search *search)
{
    const struct census *census = search->census;
    const struct sync_site *worst = NULL;
    const struct kernel *step_kernel = once_a_step(census);
    vector_each(site, &census->sync_sites) {
        uint64_t steps = site->step ? site->steps : step_kernel ? step_kernel->launches : 0;
        struct amounts stalls = stalls_at(site);
        if (fraction_of(stalls.count, steps) >= 0.9 &&
            census->totals.launches / stalls.count <= LONGEST_STEP &&
            (!worst || stalls.host_ns > stalls_at(worst).host_ns))
            worst = site;
    }
    if (!worst || !(worst->step || step_kernel))
        return;
    struct amounts stalls = stalls_at(worst);
    struct finding *finding =
        finding_add(search, "wait_every_step", stake_of(search, stalls), search->has_gaps);
    if (!finding)
        return;
    char *rate = worst->step ? text_format("in %s instances of the range %s",
                                           COUNT_TEXT(worst->steps), worst->step)
                             : text_format("in a run with %s launches of %s",
                                           COUNT_TEXT(step_kernel->launches), step_kernel->label);
    finding->evidence = text_format("A sync in every step: %s syncs %s, which took %s of host time",
                                    COUNT_TEXT(stalls.count), rate, DURATION_TEXT(stalls.host_ns));
    free(rate);
    finding->advice = text_format("Read results back less often, so that the CPU can run ahead");
    advise_sampling(search, finding);
    add_place(search, worst, finding);
    search->short_gaps.ns = minus(search->short_gaps.ns, finding->ns);
    search->wait_ns = minus(search->wait_ns, finding->ns);
    search->cpu_ns = minus(search->cpu_ns, finding->ns);
}
