/* Adds up the compiles and loads that were not needed, and finds kernel names that say nothing. */
#include "census/findings/waste.h"

#include "names/origin.h"

enum {
    MANY = 3
};

static void add_event(struct event_total *total, const struct event *event, bool applies)
{
    if (applies && !event->left_out) {
        add_to(&total->count, event_count(event));
        add_to(&total->ns, event_total_ns(event));
    }
}

static int compare_builds(const void *left, const void *right)
{
    const struct kernel *a = *(struct kernel *const *)left;
    const struct kernel *b = *(struct kernel *const *)right;
    return a->builds == b->builds ? strcmp(a->label, b->label) : a->builds < b->builds ? 1 : -1;
}

struct waste waste_of(const struct census *census)
{
    struct waste waste = {0};
    vector_each(each, &census->builds) {
        const struct build *build = *each;
        add_event(&waste.repeated, &build->event, build->repeat);
        add_event(&waste.unused, &build->event, build->unused);
        add_event(&waste.kernelless, &build->event, build->kernelless);
        add_event(&waste.late_compiles, &build->event, build->event.late && !build->is_nested);
        /* A nested compile counts, but its time is already in the one around it. */
        if (build->event.late && build->is_nested && !build->event.left_out)
            add_to(&waste.late_compiles.count, event_count(&build->event));
    }
    vector_each(load, &census->loads)
        add_event(&waste.late_loads, &(*load)->event, (*load)->event.late);

    vector_each(each, &census->kernels) {
        struct kernel *kernel = *each;
        /* A library holds one template in many of its files, which takes no compile. */
        if (kernel->builds >= MANY && kernel->built != BUILT_PRECOMPILED)
            *APPEND(&waste.many_variants) = kernel;
        if (kernel->sources >= MANY || names_is_generic(kernel->symbol))
            *APPEND(&waste.vague_names) = kernel;
    }
    vector_sort(&waste.many_variants, compare_builds);
    return waste;
}

void waste_free(struct waste *waste)
{
    free(waste->many_variants.items);
    free(waste->vague_names.items);
}
