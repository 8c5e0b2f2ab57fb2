/* Finds a run in which most launches do so little that launching them takes longer. */
#include "census/findings/finding.h"

void find_tiny_launches(const struct census *census, finding_list *findings)
{
    bool timed = census->gpu.count;
    struct symptom_total tiny = symptom_total(census, offsetof(struct symptoms, tiny), false);
    double share = fraction_of(tiny.count, timed ? census->gpu.count : census->totals.launches);
    if (tiny.count < MANY_LAUNCHES || share < 0.5)
        return;
    *APPEND(findings) = (struct finding){
        "tiny_launches",
        text_format("Many tiny launches: %s (%.0f%%) %s", COUNT_TEXT(tiny.count), 100 * share,
                    timed ? "take under 5 us of GPU time, about what it takes to launch one"
                          : "have at most 1,024 threads"),
        symptom_place(&tiny),
        timed ? "A CUDA graph or fusion would save their launches"
              : "If --gpu-time shows them short, a CUDA graph or fusion would save their launches"};
}
