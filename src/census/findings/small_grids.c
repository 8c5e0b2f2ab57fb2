/* Finds a run in which many grids have too few blocks to keep the GPU's SMs busy. */
#include "census/findings/finding.h"

void find_small_grids(struct search *search)
{
    const struct census *census = search->census;
    bool timed = search->is_timed;
    struct symptom_total small =
        symptom_total(search, offsetof(struct symptoms, small_grid), timed);
    double share = timed ? fraction_of(small.gpu_ns, census->gpu.total_ns)
                         : fraction_of(small.count, census->totals.launches);
    if (timed ? share < 0.25 : small.count < MANY_LAUNCHES || share < 0.5)
        return;
    /* Faster kernels can save only the time in which the CPU waits for them. */
    uint64_t ns =
        timed ? kernel_stake(search, small.unused_ns) : (uint64_t)(share * (double)search->wait_ns);
    struct finding *finding = finding_add(search, "small_grids", ns, timed);
    if (!finding)
        return;
    finding->evidence = text_format("Grids too small to fill the device: %s (%.0f%%%s) with blocks "
                                    "for at most half of its %u SMs",
                                    COUNTED(small.count, "launch", "launches"), 100 * share,
                                    timed ? " of the GPU time" : "", census->sm_count);
    finding->place = symptom_place(&small);
    finding->advice =
        text_format("Give each launch more work, or run several on streams of their own");
    advise_sampling(search, finding);
    search->has_small_grids = true;
    search->wait_ns = minus(search->wait_ns, ns);
}
