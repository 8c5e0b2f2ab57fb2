/* Finds a run in which many grids have too few blocks to keep the GPU's SMs busy. */
#include "census/findings/finding.h"

enum {
    LEAST_GPU_NS = 1000000
};

void find_small_grids(const struct census *census, finding_list *findings)
{
    bool timed = census->gpu.count;
    struct symptom_total small =
        symptom_total(census, offsetof(struct symptoms, small_grid), timed);
    double share = timed ? fraction_of(small.gpu_ns, census->gpu.total_ns)
                         : fraction_of(small.count, census->totals.launches);
    if (timed ? small.gpu_ns < LEAST_GPU_NS || share < 0.25
              : small.count < MANY_LAUNCHES || share < 0.5)
        return;
    *APPEND(findings) = (struct finding){
        "small_grids",
        text_format("Grids too small to fill the device: %s launches (%.0f%%%s) have blocks for at "
                    "most half of its %u SMs",
                    COUNT_TEXT(small.count), 100 * share, timed ? " of the GPU time" : "",
                    census->sm_count),
        symptom_place(&small),
        "Give each launch more work, or run several on streams of their own"};
}
