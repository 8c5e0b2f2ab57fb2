/* Finds the kernels worth tuning: a long one that spills, and one with much of the GPU time. */
#include "census/findings/finding.h"

#define DOMINANT_SHARE 0.25

enum {
    /* Math functions such as sin take a few bytes for a slow path that rarely runs. */
    LEAST_LOCAL_BYTES = 64
};

static bool spills(const struct kernel *kernel)
{
    return kernel->resources.local_bytes >= LEAST_LOCAL_BYTES &&
           kernel->resources.local_bytes != UINT32_MAX;
}

/* Its GPU time that no finding has reported. */
static uint64_t unreported_ns(const struct search *search, const struct kernel *kernel)
{
    if (kernel->is_graph || kernel == search->spilling)
        return 0;
    return minus(kernel->gpu.total_ns,
                 search->has_small_grids ? kernel->by_time.small_grid.gpu_ns : 0);
}

static const struct kernel *longest_kernel(const struct search *search, bool must_spill)
{
    const struct kernel *longest = NULL;
    vector_each(kernel, &search->census->kernels)
        if ((!must_spill || spills(*kernel)) &&
            unreported_ns(search, *kernel) > (longest ? unreported_ns(search, longest) : 0))
            longest = *kernel;
    return longest;
}

static double gpu_share(const struct search *search, const struct kernel *kernel)
{
    return fraction_of(kernel->gpu.total_ns, search->census->gpu.total_ns);
}

static struct finding *add_kernel(struct search *search, const char *kind,
                                  const struct kernel *kernel)
{
    uint64_t ns = kernel_stake(search, unreported_ns(search, kernel));
    struct finding *finding = finding_add(search, kind, ns, true);
    if (!finding)
        return NULL;
    finding->place = text_format("%s", kernel->label);
    if (kernel->by_time.any.place)
        text_append(&finding->place, ", ", "most from %s", kernel->by_time.any.place);
    search->wait_ns = minus(search->wait_ns, ns);
    return finding;
}

void find_spills(struct search *search)
{
    const struct kernel *kernel = longest_kernel(search, true);
    struct finding *finding = kernel ? add_kernel(search, "spills", kernel) : NULL;
    if (!finding)
        return;
    finding->evidence = text_format(
        "Spills: a kernel with %.0f%% of the GPU time uses %s of local memory in each thread",
        100 * gpu_share(search, kernel), BYTES_TEXT(kernel->resources.local_bytes));
    finding->advice = text_format(
        "Local memory is much slower than registers. Use smaller arrays or tiles in each thread, "
        "index them with constants, or allow more registers");
    search->spilling = kernel;
}

void find_dominant_kernel(struct search *search)
{
    const struct kernel *kernel = longest_kernel(search, false);
    if (!kernel || !search->is_timed ||
        fraction_of(unreported_ns(search, kernel), search->census->gpu.total_ns) < DOMINANT_SHARE)
        return;
    struct finding *finding = add_kernel(search, "dominant_kernel", kernel);
    if (!finding)
        return;
    finding->evidence = text_format("A dominant kernel: it takes %.0f%% of the GPU time, in %s",
                                    100 * gpu_share(search, kernel),
                                    COUNTED(kernel->launches, "launch", "launches"));
    finding->advice = text_format(
        "%s", strcmp(kernel->origin, "nccl") == 0
                  ? "Its time includes the wait for the slowest rank, so compare the ranks first"
                  : "Launch it less often or on less data, or tune it with Nsight Compute");
}
