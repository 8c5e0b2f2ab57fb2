/* Finds a run in which the GPU finishes its kernels faster than the CPU launches them. */
#include "census/findings/finding.h"

/* Without measured gaps, each tiny launch is taken to keep the CPU busy for LAUNCH_NS. */
static uint64_t assumed_ns(const struct search *search, const struct symptom_total *tiny)
{
    uint64_t launches_ns = smaller(tiny->count, INT64_MAX / LAUNCH_NS) * LAUNCH_NS;
    uint64_t ns = per_process(search, minus(launches_ns, tiny->gpu_ns));
    return smaller(ns, smaller(search->cpu_ns, search->census->time.idle_ns));
}

static void find_tiny_launches(struct search *search, const struct symptom_total *tiny,
                               double share)
{
    uint64_t ns = search->has_gaps ? search->short_gaps.ns : assumed_ns(search, tiny);
    struct finding *finding = finding_add(search, "tiny_launches", ns, search->has_gaps);
    if (!finding)
        return;
    finding->evidence = text_format(
        "Many tiny launches: %s (%.0f%%) %s", COUNT_TEXT(tiny->count), 100 * share,
        search->is_timed ? "take under 5 us of GPU time, about what it takes to launch one"
                         : "have at most 1,024 threads");
    finding->place = symptom_place(tiny);
    finding->advice = text_format("A CUDA graph or fusion would save their launches");
    advise_sampling(search, finding);
}

void find_launch_bound(struct search *search)
{
    const struct census *census = search->census;
    struct symptom_total tiny = symptom_total(search, offsetof(struct symptoms, tiny), false);
    double share =
        fraction_of(tiny.count, search->is_timed ? census->gpu.count : census->totals.launches);
    if (tiny.count >= MANY_LAUNCHES && share >= 0.5) {
        find_tiny_launches(search, &tiny, share);
        return;
    }
    const struct recurring_gaps *gaps = &search->short_gaps;
    struct finding *finding = finding_add(search, "launch_bound", gaps->ns, true);
    if (!finding)
        return;
    finding->evidence =
        text_format("Launch-bound: the GPU ran out of work about %s times, each for under 1 ms",
                    COUNT_TEXT(gaps->count));
    finding->place = gaps_place(gaps);
    finding->advice = text_format(
        "The CPU launches kernels more slowly than the GPU runs them. Use larger batches, %s",
        gaps->is_in_pytorch ? "torch.compile or a CUDA graph" : "fusion or a CUDA graph");
}
