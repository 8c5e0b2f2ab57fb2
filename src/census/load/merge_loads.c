/* Keeps one load and one variant for code that many processes load, as the ranks of a job do.
 * Memory then grows with the number of distinct kernels, and not with the number of traces. */
#include "census/load/stages.h"

/* Loads of these images are not merged, since each belongs to a compile of its own process. */
static struct index images_built(const struct reader *reader)
{
    struct index images = {0};
    const struct census *census = reader->census;
    for (size_t i = reader->first_build; i < census->builds.count; i++)
        vector_each(part, &census->builds.items[i]->parts)
            if (part->role == TRACE_PART_OUTPUT)
                set_add(&images, &part->image.digest, sizeof part->image.digest);
    return images;
}

/* Two loads are equal if they agree in all that decides a kernel's origin, library and `built`. */
struct traits {
    uint64_t words[10];
};

static struct traits traits_of(const struct load *load)
{
    const struct process *process = load->event.process;
    return (struct traits){{load->image.digest.low, load->image.digest.high, load->image.format,
                            (uintptr_t)load->holder, (uintptr_t)load->event.caller,
                            (uintptr_t)load->package, (uintptr_t)load->event.author,
                            (uintptr_t)load->first_launched, (uintptr_t)process->program,
                            process->record.cold | load->event.through_framework << 8}};
}

static struct load *first_equal_load(struct census *census, struct load *load)
{
    struct traits traits = traits_of(load);
    const struct variant *last = load->first_launched ? load->first_launched->last_merged : NULL;
    if (last && last->load && memcmp(traits_of(last->load).words, &traits, sizeof traits) == 0)
        return last->load;
    union index_value *slot = SLOT(&census->scratch->merged, digest_of(&traits, sizeof traits, 0));
    return slot->pointer = slot->pointer ? slot->pointer : load;
}

static struct variant *first_equal_variant(struct census *census, struct variant *variant)
{
    struct kernel *kernel = variant->kernel;
    if (kernel->last_merged && kernel->last_merged->load == variant->load)
        return kernel->last_merged;
    const void *key[] = {kernel, variant->load};
    union index_value *slot = SLOT(&census->scratch->merged, digest_of(key, sizeof key, 0));
    return kernel->last_merged = slot->pointer = slot->pointer ? slot->pointer : variant;
}

/* No compile that we see makes a fat binary. */
static bool may_have_maker(const struct load *load)
{
    return load && digest_is_known(load->image.digest) && load->image.format != TRACE_IMAGE_FATBIN;
}

/* Returns true if the variant is the first of its kind. Otherwise it is freed. */
static bool merge_variant(struct census *census, struct variant *variant)
{
    struct load *load = variant->load;
    if (load && !load->merged_into)
        return true;
    variant->load = load ? load->merged_into : NULL;
    struct variant *first = first_equal_variant(census, variant);
    if (variant->launches && may_have_maker(load))
        *APPEND(&census->scratch->merged_launches) =
            (struct merged_launches){first, load->event.at_ns, variant->launches};
    if (first == variant)
        return true;
    add_to(&first->launches, variant->launches);
    gpu_time_merge(&first->gpu, &variant->gpu);
    if (variant->kernel->main_variant == variant)
        variant->kernel->main_variant = first;
    free(variant);
    return false;
}

void merge_equal_loads(struct reader *reader)
{
    struct census *census = reader->census;
    struct index built = images_built(reader);
    for (size_t i = reader->first_load; i < census->loads.count; i++) {
        struct load *load = census->loads.items[i];
        /* Late loads are counted at the end, and only then do we know when --after starts. */
        if (load->event.late || census->options.has_late_after)
            continue;
        if (!built.count ||
            !index_find(&built, digest_of(&load->image.digest, sizeof load->image.digest, 0)))
            load->merged_into = first_equal_load(census, load);
    }
    index_free(&built);

    size_t kept = reader->first_variant;
    for (size_t i = kept; i < census->variants.count; i++)
        if (merge_variant(census, census->variants.items[i]))
            census->variants.items[kept++] = census->variants.items[i];
    census->variants.count = kept;

    kept = reader->first_load;
    for (size_t i = kept; i < census->loads.count; i++) {
        struct load *load = census->loads.items[i];
        if (!load->merged_into || load->merged_into == load)
            census->loads.items[kept++] = load;
        else
            free(load);
    }
    census->loads.count = kept;
}
