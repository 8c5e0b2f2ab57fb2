#include "census/waste.h"

#include "census/internal.h"
#include "names/origin.h"

enum {
    MANY = 3
};

static void charge(struct cost *cost, const struct event *event, bool applies)
{
    if (applies && !event->left_out) {
        cost->count++;
        add_to(&cost->ns, event->ns);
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
        charge(&waste.repeated, &build->event, build->repeat);
        charge(&waste.unused, &build->event, build->unused);
        charge(&waste.kernelless, &build->event, build->kernelless);
        charge(&waste.late_compiles, &build->event, build->event.late);
    }
    vector_each(load, &census->loads)
        charge(&waste.late_loads, &(*load)->event, (*load)->event.late);

    vector_each(each, &census->kernels) {
        struct kernel *kernel = *each;
        /* A library holds one template in many of its files, and that costs no compile. */
        if (kernel->builds >= MANY && kernel->built != BUILT_PRECOMPILED)
            *APPEND(&waste.many_variants) = kernel;
        if (kernel->sources >= MANY || names_tells_nothing(kernel->symbol))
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
