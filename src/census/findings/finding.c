/* Adds up a symptom over all kernels, for the findings on launches. */
#include "census/findings/finding.h"

struct symptom_total symptom_total(const struct census *census, size_t offset, bool worst_by_time)
{
    struct symptom_total total = {0};
    vector_each(kernel, &census->kernels) {
        const struct symptoms *all =
            census->gpu.count ? &(*kernel)->by_time : &(*kernel)->by_config;
        const struct symptom *symptom = (const void *)((const char *)all + offset);
        add_to(&total.count, symptom->count);
        add_to(&total.gpu_ns, symptom->gpu_ns);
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
