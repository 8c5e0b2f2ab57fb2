/* Decides whether a finding is worth reading, and adds up the evidence that findings share. */
#include "census/findings/finding.h"

#include <math.h>

#define LEAST_SHARE 0.05

enum {
    LEAST_NS = 10000000
};

struct finding *finding_add(struct search *search, const char *kind, uint64_t ns, bool is_measured)
{
    ns = smaller(ns, search->run_ns);
    double share = fraction_of(ns, search->run_ns);
    if (ns < LEAST_NS || share <= LEAST_SHARE)
        return NULL;
    struct finding *finding = APPEND(&search->findings);
    *finding = (struct finding){.kind = kind,
                                .ns = ns,
                                .is_measured = is_measured,
                                .share = search->knows_run ? share : NAN};
    return finding;
}

void advise_sampling(const struct search *search, struct finding *finding)
{
    if (!finding->is_measured && !census_tried_timing(search->census))
        text_append(&finding->advice, ". ", "Run with --sample first, to measure what is at stake");
}

uint64_t kernel_stake(const struct search *search, uint64_t gpu_ns)
{
    uint64_t ns = (uint64_t)((double)gpu_ns * search->gpu_scale);
    /* Where the GPU mostly waits for the CPU, a faster kernel only shortens the CPU's own waits. */
    double busy_ns = (double)search->census->gpu.total_ns * search->gpu_scale;
    bool is_cpu_bound = (double)search->long_gaps.ns + (double)search->short_gaps.ns > busy_ns;
    return is_cpu_bound ? smaller(ns, search->wait_ns) : ns;
}

struct symptom_total symptom_total(const struct search *search, size_t offset, bool worst_by_time)
{
    struct symptom_total total = {0};
    vector_each(kernel, &search->census->kernels) {
        if (*kernel == search->spilling)
            continue;
        const struct symptoms *all = search->is_timed ? &(*kernel)->by_time : &(*kernel)->by_config;
        const struct symptom *symptom = (const void *)((const char *)all + offset);
        add_to(&total.count, symptom->count);
        add_to(&total.gpu_ns, symptom->gpu_ns);
        add_to(&total.unused_ns, symptom->unused_ns);
        if (!total.worst || (worst_by_time ? symptom->gpu_ns > total.of_worst->gpu_ns
                                           : symptom->count > total.of_worst->count)) {
            total.worst = *kernel;
            total.of_worst = symptom;
        }
    }
    return total;
}

char *symptom_place(const struct symptom_total *total)
{
    char *text =
        text_format("%s (%s of them)", total->worst->label, COUNT_TEXT(total->of_worst->count));
    if (total->of_worst->place)
        text_append(&text, ", ", "most from %s", total->of_worst->place);
    return text;
}
