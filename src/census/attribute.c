/* Says of each kernel how it was built, which library holds it, and whose it is. */
#include "census/internal.h"
#include "names/origin.h"

#include <fnmatch.h>

enum {
    KERNELS_FOR_AN_ORIGIN = 4,
    SHORTEST_PREFIX = 3
};

static const char *library_file(const struct load *load)
{
    if (!load)
        return NULL;
    return load->holder ? load->holder : load->event.caller;
}

enum built load_built(const struct load *load)
{
    if (!load)
        return BUILT_LOADED;
    if (load->maker && load->maker->from_nvrtc)
        return BUILT_NVRTC;
    /* NVIDIA's libraries unpack their code to the heap, and some link it there. */
    if (load->holder || (load->event.caller && names_is_cuda_library(load->event.caller)))
        return BUILT_PRECOMPILED;
    return BUILT_LOADED;
}

const char *load_library(const struct load *load)
{
    const char *file = library_file(load);
    if (!file)
        return NULL;
    const char *friendly = names_library(file);
    /* Inductor loads Triton's code through a module of PyTorch's. */
    if (!friendly)
        friendly = load_unseen_compiler(load);
    return friendly ? friendly : load->package ? load->package : file;
}

static bool is_new(struct index *set, const struct kernel *kernel, uintptr_t sort,
                   struct trace_digest digest)
{
    const uint64_t key[] = {(uintptr_t)kernel, sort, digest.low, digest.high};
    return set_add(set, key, sizeof key);
}

static void count_variants(struct census *census)
{
    enum {
        LAUNCHED,
        BUILT,
        SOURCE
    };
    struct index seen = {0};
    vector_each(each, &census->variants) {
        const struct load *load = (*each)->load;
        struct kernel *kernel = (*each)->kernel;
        struct trace_digest image = load ? load->image.digest : (struct trace_digest){0};
        if (!(*each)->launches)
            continue;
        /* An image that we did not see is no proof of a further one. */
        bool is_variant = digest_is_known(image) && is_new(&seen, kernel, LAUNCHED, image);
        kernel->variants += is_variant;
        kernel->builds += is_variant && !load->maker;
        if (!kernel->leader || (load && !kernel->leader->load) ||
            (load && (*each)->launches > kernel->leader->launches))
            kernel->leader = *each;
    }
    vector_each(build, &census->builds) {
        if ((*build)->compiler != TRACE_NVRTC)
            continue;
        vector_each(kernel, &(*build)->event.kernels) {
            (*kernel)->builds += is_new(&seen, *kernel, BUILT, (*build)->request);
            (*kernel)->sources += is_new(&seen, *kernel, SOURCE, (*build)->source);
        }
    }
    index_free(&seen);
}

static const char *origin_by_rule(const struct census *census, const struct kernel *kernel)
{
    if (!census->options.origin_rules.count)
        return NULL;
    const char *origin = NULL;
    char *name = kernel_full_name(kernel);
    /* A function template's name starts with its return type. */
    const char *texts[] = {kernel->symbol, kernel->label,
                           strncmp(name, "void ", 5) == 0 ? name + 5 : name};
    vector_each(rule, &census->options.origin_rules)
        for (size_t i = 0; !origin && i < sizeof texts / sizeof *texts; i++)
            if (fnmatch(rule->pattern, texts[i], 0) == 0)
                origin = rule->origin;
    free(name);
    return origin;
}

static const char *prefix_of(struct census *census, const struct kernel *kernel)
{
    const char *start;
    size_t length = names_prefix_length(kernel->symbol, &start);
    return length < SHORTEST_PREFIX ? NULL
                                    : text_pool_take(&census->texts, must(strndup(start, length)));
}

static const struct load *leading_load(const struct kernel *kernel)
{
    return kernel->leader ? kernel->leader->load : NULL;
}

void kernels_attribute(struct census *census)
{
    count_variants(census);
    struct index sharers = {0};
    vector_each(each, &census->kernels) {
        struct kernel *kernel = *each;
        const struct load *load = leading_load(kernel);
        kernel->variants += kernel->launches && !kernel->variants;
        kernel->built = load_built(load);
        kernel->library = load_library(load);
        kernel->origin = text_pool_add(&census->texts, origin_by_rule(census, kernel));
        if (!kernel->origin)
            kernel->origin = names_origin(kernel->symbol, library_file(load));
        if (!kernel->origin)
            SLOT(&sharers, digest_of_pointer(prefix_of(census, kernel)))->number++;
    }
    vector_each(each, &census->kernels) {
        struct kernel *kernel = *each;
        if (kernel->origin)
            continue;
        const struct load *load = leading_load(kernel);
        const char *prefix = prefix_of(census, kernel);
        if (prefix && index_number(&sharers, digest_of_pointer(prefix)) >= KERNELS_FOR_AN_ORIGIN)
            kernel->origin = prefix;
        else if (load && library_file(load) == load->event.process->program)
            kernel->origin = "program";
        else
            kernel->origin = "unknown";
    }
    index_free(&sharers);
}

const char *load_unseen_compiler(const struct load *load)
{
    if (load_built(load) != BUILT_LOADED)
        return NULL;
    const char *symbol = load->event.kernels.count ? load->event.kernels.items[0]->symbol : "";
    const char *origin = names_origin(symbol, library_file(load));
    if (origin && strcmp(origin, "triton") == 0)
        return "Triton";
    return origin && strcmp(origin, "xla") == 0 ? "XLA" : NULL;
}
