/* The ranks of a job load the same code. With `merge_loads` they share one load and one variant, so
 * that memory follows the distinct kernels and not the number of traces. */
#include "census/internal.h"

/* Which compile a load of these comes from depends on its process. */
static struct index images_built(const struct intake *intake)
{
    struct index images = {0};
    const struct census *census = intake->census;
    for (size_t i = intake->first_build; i < census->builds.count; i++)
        vector_each(part, &census->builds.items[i]->parts)
            if (part->role == TRACE_PART_OUTPUT)
                set_add(&images, &part->image.digest, sizeof part->image.digest);
    return images;
}

/* All that a kernel's variants, origin, library and `built` are judged by. */
struct traits {
    uint64_t words[9];
};

static struct traits traits_of(const struct load *load)
{
    const struct process *process = load->event.process;
    return (struct traits){{load->image.digest.low, load->image.digest.high, load->image.format,
                            (uintptr_t)load->holder, (uintptr_t)load->event.caller,
                            (uintptr_t)load->package, (uintptr_t)load->first_launched,
                            (uintptr_t)process->program, process->facts.cold}};
}

static struct load *twin_of(struct census *census, struct load *load)
{
    struct traits traits = traits_of(load);
    const struct variant *last = load->first_launched ? load->first_launched->last_merged : NULL;
    if (last && last->load && memcmp(traits_of(last->load).words, &traits, sizeof traits) == 0)
        return last->load;
    union index_value *slot = SLOT(&census->twins, digest_of(&traits, sizeof traits, 0));
    return slot->pointer = slot->pointer ? slot->pointer : load;
}

static struct variant *twin_variant_of(struct census *census, struct variant *variant)
{
    struct kernel *kernel = variant->kernel;
    if (kernel->last_merged && kernel->last_merged->load == variant->load)
        return kernel->last_merged;
    const void *key[] = {kernel, variant->load};
    union index_value *slot = SLOT(&census->twins, digest_of(key, sizeof key, 0));
    return kernel->last_merged = slot->pointer = slot->pointer ? slot->pointer : variant;
}

/* No compile that we see makes a fat binary. */
static bool may_have_maker(const struct load *load)
{
    return load && digest_is_known(load->image.digest) && load->image.format != TRACE_IMAGE_FATBIN;
}

/* True when it was the first of its kind, and so stays. */
static bool merge_variant(struct census *census, struct variant *variant)
{
    struct load *load = variant->load;
    if (load && !load->twin)
        return true;
    variant->load = load ? load->twin : NULL;
    struct variant *twin = twin_variant_of(census, variant);
    if (variant->launches && may_have_maker(load))
        *APPEND(&census->shares) = (struct share){twin, load->event.at_ns, variant->launches};
    if (twin == variant)
        return true;
    add_to(&twin->launches, variant->launches);
    gpu_time_merge(&twin->gpu, &variant->gpu);
    if (variant->kernel->leader == variant)
        variant->kernel->leader = twin;
    free(variant);
    return false;
}

void intake_merge_twins(struct intake *intake)
{
    struct census *census = intake->census;
    struct index built = images_built(intake);
    for (size_t i = intake->first_load; i < census->loads.count; i++) {
        struct load *load = census->loads.items[i];
        if (!built.count ||
            !index_find(&built, digest_of(&load->image.digest, sizeof load->image.digest, 0)))
            load->twin = twin_of(census, load);
    }
    index_free(&built);

    size_t kept = intake->first_variant;
    for (size_t i = kept; i < census->variants.count; i++)
        if (merge_variant(census, census->variants.items[i]))
            census->variants.items[kept++] = census->variants.items[i];
    census->variants.count = kept;

    kept = intake->first_load;
    for (size_t i = kept; i < census->loads.count; i++) {
        struct load *load = census->loads.items[i];
        if (!load->twin || load->twin == load)
            census->loads.items[kept++] = load;
        else
            free(load);
    }
    census->loads.count = kept;
}
