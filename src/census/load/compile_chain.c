/* Connects each compile to its links, loads and launches, by the content of the code images.
 * This also works across processes, as when one rank compiles and the others load from a cache. */
#include "census/load/stages.h"

/* Builds and loads both start with their event. */
static int compare_times(const void *left, const void *right)
{
    const struct event *a = *(const struct event *const *)left;
    const struct event *b = *(const struct event *const *)right;
    return (a->at_ns > b->at_ns) - (a->at_ns < b->at_ns);
}

static struct digest key_of(struct trace_image image, const struct process *process)
{
    return digest_of(&image.digest, sizeof image.digest, (uintptr_t)process);
}

/* Returns the latest build of the image in the same process, or else in any process. */
static struct build *maker_of(const struct index *makers, struct trace_image image,
                              const struct process *process)
{
    if (!digest_is_known(image.digest))
        return NULL;
    struct build *own = index_pointer(makers, key_of(image, process));
    return own ? own : index_pointer(makers, key_of(image, NULL));
}

/* LTO code does not show its kernels. They are those of the link that no other input explains. */
static void name_lto_kernels(const struct build *link)
{
    struct index explained = {0};
    vector_each(part, &link->parts)
        if (part->maker && !part->maker->made_lto)
            vector_each(kernel, &part->maker->event.kernels)
                SLOT(&explained, digest_of_pointer(*kernel));
    vector_each(part, &link->parts) {
        struct build *input = part->maker;
        if (!input || input->event.kernels.count || !input->made_lto || !input->mentions_kernels)
            continue;
        vector_each(kernel, &link->event.kernels)
            if (!index_find(&explained, digest_of_pointer(*kernel)))
                *APPEND(&input->event.kernels) = *kernel;
    }
    index_free(&explained);
}

static void enter_outputs(struct index *makers, struct build *build)
{
    vector_each(part, &build->parts) {
        if (part->role == TRACE_PART_OUTPUT) {
            SLOT(makers, key_of(part->image, build->event.process))->pointer = build;
            SLOT(makers, key_of(part->image, NULL))->pointer = build;
        }
    }
}

static void enter_build(struct index *makers, struct build *build)
{
    vector_each(part, &build->parts)
        if (part->role == TRACE_PART_INPUT)
            part->maker = maker_of(makers, part->image, build->event.process);
    vector_each(part, &build->parts) {
        build->from_nvrtc |= part->maker && part->maker->from_nvrtc;
        build->made_lto |= part->role == TRACE_PART_OUTPUT && part->image.format == TRACE_IMAGE_LTO;
        build->made_tile_ir |=
            part->role == TRACE_PART_OUTPUT && part->image.format == TRACE_IMAGE_TILE_IR;
    }
    name_lto_kernels(build);
    enter_outputs(makers, build);
}

static void find_makers(struct census *census)
{
    struct index makers = {0};
    size_t entered = 0;
    vector_each(load, &census->loads) {
        for (; entered < census->builds.count &&
               census->builds.items[entered]->event.at_ns <= (*load)->event.at_ns;
             entered++)
            enter_build(&makers, census->builds.items[entered]);
        (*load)->maker = maker_of(&makers, (*load)->image, (*load)->event.process);
    }
    for (; entered < census->builds.count; entered++)
        enter_build(&makers, census->builds.items[entered]);
    /* Clocks differ between machines, so a load may seem to come before its compile. */
    vector_each(load, &census->loads)
        if (!(*load)->maker)
            (*load)->maker = maker_of(&makers, (*load)->image, NULL);
    index_free(&makers);
}

static struct digest pair_key(const struct build *build, const struct kernel *kernel)
{
    const void *pair[] = {build, kernel};
    return digest_of((const void *)pair, sizeof pair, 0);
}

/* `reached` holds the launches for each pair of build and kernel. With a NULL kernel it holds the
 * launches of all the code that the build was linked into. */
static void credit(struct index *reached, const struct build *build, const struct kernel *kernel,
                   uint64_t launches)
{
    if (launches)
        add_to(&SLOT(reached, pair_key(build, kernel))->number, launches);
}

/* An input gets the launches of its own kernels. One with no kernels gets all of the link's. */
static void credit_input(struct index *reached, const struct build *link, struct build *input)
{
    credit(reached, input, NULL, index_number(reached, pair_key(link, NULL)));
    if (!input->event.kernels.count)
        add_to(&input->event.launches, link->event.launches);
    vector_each(kernel, &input->event.kernels) {
        uint64_t launches = index_number(reached, pair_key(link, *kernel));
        credit(reached, input, *kernel, launches);
        add_to(&input->event.launches, launches);
    }
}

static void credit_maker(struct index *reached, struct build *maker, const struct kernel *kernel,
                         uint64_t launches)
{
    add_to(&maker->event.launches, launches);
    credit(reached, maker, kernel, launches);
    credit(reached, maker, NULL, launches);
}

static int compare_load_times(const void *left, const void *right)
{
    return most_first(((const struct merged_launches *)right)->loaded_at_ns,
                      ((const struct merged_launches *)left)->loaded_at_ns);
}

/* If several processes built one image, the loads that were merged have different makers. */
static void credit_merged_loads(struct census *census, struct index *reached)
{
    size_t kept = 0;
    vector_each(merged, &census->scratch->merged_launches)
        if (merged->variant->load->maker)
            census->scratch->merged_launches.items[kept++] = *merged;
    census->scratch->merged_launches.count = kept;
    vector_sort(&census->scratch->merged_launches, compare_load_times);

    /* A load that is older than every build goes to the last build, as in find_makers. */
    struct index makers = {0};
    vector_each(build, &census->builds)
        enter_outputs(&makers, *build);
    size_t entered = 0;
    vector_each(merged, &census->scratch->merged_launches) {
        while (entered < census->builds.count &&
               census->builds.items[entered]->event.at_ns <= merged->loaded_at_ns)
            enter_outputs(&makers, census->builds.items[entered++]);
        credit_maker(reached, maker_of(&makers, merged->variant->load->image, NULL),
                     merged->variant->kernel, merged->launches);
    }
    index_free(&makers);
}

/* The preload cannot list the kernels in Tile IR, so a compile gets those that were launched. */
static void name_tile_kernel(struct build *maker, struct kernel *kernel)
{
    vector_each(known, &maker->event.kernels)
        if (*known == kernel)
            return;
    *APPEND(&maker->event.kernels) = kernel;
}

static void pass_launches_back(struct census *census, struct index *reached)
{
    vector_each(each, &census->variants) {
        const struct variant *variant = *each;
        struct load *load = variant->load;
        if (!load || !variant->launches)
            continue;
        /* A row of several loads has a variant of the kernel for each of the first few. */
        const void *pair[] = {load, variant->kernel};
        if (!load->event.repeats || set_add(&census->scratch->seen, pair, sizeof pair))
            *APPEND(&load->event.kernels) = variant->kernel;
        add_to(&load->event.launches, variant->launches);
        if (load->maker && load->maker->made_tile_ir)
            name_tile_kernel(load->maker, variant->kernel);
        if (load->maker && !load->merged_into)
            credit_maker(reached, load->maker, variant->kernel, variant->launches);
    }
    if (census->scratch->merged_launches.count)
        credit_merged_loads(census, reached);
    /* An input is built before its link, so going backwards finishes each sum before its use. */
    for (size_t i = census->builds.count; i-- > 0;) {
        const struct build *build = census->builds.items[i];
        vector_each(part, &build->parts)
            if (part->maker)
                credit_input(reached, build, part->maker);
    }
}

static void find_waste(struct census *census, const struct index *reached)
{
    struct index requests = {0};
    struct index launched = {0};
    vector_each(each, &census->builds) {
        struct build *build = *each;
        if (!build->event.left_out && digest_is_known(build->request))
            build->repeat = !set_add(&requests, &build->request, sizeof build->request);
        vector_each(part, &build->parts)
            if (part->role == TRACE_PART_OUTPUT && index_find(reached, pair_key(build, NULL)))
                SLOT(&launched, key_of(part->image, NULL));
    }
    vector_each(each, &census->builds) {
        struct build *build = *each;
        bool has_output = false;
        bool was_launched = false;
        vector_each(part, &build->parts) {
            has_output |= part->role == TRACE_PART_OUTPUT;
            was_launched |=
                part->role == TRACE_PART_OUTPUT && index_find(&launched, key_of(part->image, NULL));
        }
        bool has_kernels = build->event.kernels.count ||
                           ((build->made_lto || build->made_tile_ir) && build->mentions_kernels);
        build->unused = has_output && !was_launched && has_kernels;
        build->kernelless = has_output && !was_launched && !has_kernels;
    }
    index_free(&requests);
    index_free(&launched);
}

static bool is_after_warm_up(const struct census *census, uint64_t at_ns)
{
    return census->options.has_late_after && at_ns > census->started_ns &&
           at_ns - census->started_ns > census->options.late_after_ns;
}

static void mark_late(struct census *census, struct event *event)
{
    event->late |= is_after_warm_up(census, event->at_ns);
    if (event->late || !event->repeats || !is_after_warm_up(census, event->last_at_ns))
        return;
    event->late = true;
    census_note(census, "Some loads or compiles were repeated both before and after the time of "
                        "--after. All of those count as late, so that number is an upper bound.");
}

void follow_compile_chains(struct census *census)
{
    vector_sort(&census->builds, compare_times);
    vector_sort(&census->loads, compare_times);
    find_makers(census);
    struct index reached = {0};
    pass_launches_back(census, &reached);
    find_waste(census, &reached);
    index_free(&reached);
    vector_each(build, &census->builds)
        mark_late(census, &(*build)->event);
    vector_each(load, &census->loads) {
        struct event *event = &(*load)->event;
        mark_late(census, event);
        if (event->late && !event->left_out && !event->result)
            add_to(&census->totals.late_loads, event_count(event));
    }
}
