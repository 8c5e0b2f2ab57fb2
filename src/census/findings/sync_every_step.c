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

void find_sync_every_step(const struct census *census, finding_list *findings)
{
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
    char *rate = worst->step ? text_format("in %s instances of the range %s",
                                           COUNT_TEXT(worst->steps), worst->step)
                             : text_format("in a run with %s launches of %s",
                                           COUNT_TEXT(step_kernel->launches), step_kernel->label);
    *APPEND(findings) = (struct finding){
        "wait_every_step",
        text_format("A sync in every step: %s syncs %s, which took %s of host time",
                    COUNT_TEXT(stalls.count), rate, DURATION_TEXT(stalls.host_ns)),
        worst->place ? text_format("%s", worst->place) : NULL,
        worst->place ? "Read results back less often, so that the CPU can run ahead"
                     : "Run with --stacks python or --stacks native to find the line"};
    free(rate);
}
