/* Finds how each kernel was built, which library holds it, and which package it comes from. */
#include "census/load/stages.h"
#include "names/author.h"
#include "names/dsl.h"
#include "names/origin.h"

#include <fnmatch.h>

enum {
    KERNELS_FOR_AN_ORIGIN = 4,
    SHORTEST_NAMESPACE = 3
};

static const char *library_file(const struct load *load)
{
    if (!load)
        return NULL;
    return load->holder ? load->holder : load->event.caller;
}

/* Many loads share a file, and the table of names is slow to search. */
struct file_facts {
    const char *file, *library;
    bool is_cuda_library;
};

static const struct file_facts *facts_of(struct index *known, const char *file)
{
    union index_value *slot = SLOT(known, digest_of_pointer(file));
    if (!slot->pointer) {
        struct file_facts *facts = NEW(struct file_facts);
        *facts = (struct file_facts){file, names_library(file), names_is_cuda_library(file)};
        slot->pointer = facts;
    }
    return slot->pointer;
}

static const char *origin_by_table(struct index *known, const char *symbol, const struct load *load)
{
    const struct file_facts *facts = facts_of(known, library_file(load));
    return names_origin(symbol, facts->library ? facts->file : NULL);
}

static const char *unseen_compiler_of(struct index *known, const struct load *load)
{
    const char *symbol = load->first_launched ? load->first_launched->symbol : "";
    const char *origin = origin_by_table(known, symbol, load);
    if (origin && strcmp(origin, "triton") == 0)
        return "Triton";
    return origin && strcmp(origin, "xla") == 0 ? "XLA" : NULL;
}

static void attribute_load(struct index *known, struct load *load)
{
    const struct file_facts *facts = facts_of(known, library_file(load));
    if (load->maker && load->maker->from_nvrtc) {
        load->built = BUILT_NVRTC;
    } else if (load->holder || facts->is_cuda_library) {
        /* NVIDIA's libraries unpack their code to the heap, and some link it there. */
        load->built = BUILT_PRECOMPILED;
    } else {
        load->built = BUILT_LOADED;
        load->unseen_compiler = unseen_compiler_of(known, load);
    }
    /* Inductor loads Triton's code through a module of PyTorch's. */
    const char *names[] = {facts->library, load->unseen_compiler, load->package, facts->file};
    for (size_t i = 0; !load->library && i < sizeof names / sizeof *names; i++)
        load->library = names[i];
    if (load->unseen_compiler) {
        /* Of these two, the compiles do not show their code. Inductor's is Triton's. */
        enum trace_compiler compiler =
            strcmp(load->unseen_compiler, "XLA") == 0 ? TRACE_XLA : TRACE_TORCH_COMPILE;
        load->is_from_seen_compiler = (load->maker && is_framework_compile(load->maker)) ||
                                      load->event.process->compilers & 1U << compiler;
    }
    if (load->is_from_seen_compiler)
        load->unseen_compiler = NULL;
}

static bool is_new(struct index *set, const struct kernel *kernel, uintptr_t sort,
                   struct digest digest)
{
    const uint64_t key[] = {(uintptr_t)kernel, sort, digest.low, digest.high};
    return set_add(set, key, sizeof key);
}

void find_main_variants(struct reader *reader)
{
    const struct census *census = reader->census;
    for (size_t i = reader->first_variant; i < census->variants.count; i++) {
        const struct variant *variant = census->variants.items[i];
        struct kernel *kernel = variant->kernel;
        struct load *load = variant->load;
        if (!variant->launches)
            continue;
        if (load && !load->first_launched)
            load->first_launched = kernel;
        if (!kernel->main_variant ||
            (load &&
             (!kernel->main_variant->load || variant->launches > kernel->main_variant_launches))) {
            kernel->main_variant = variant;
            kernel->main_variant_launches = variant->launches;
        }
    }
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
        struct digest image = load ? load->image.digest : (struct digest){0};
        if (!(*each)->launches)
            continue;
        /* An image that we did not see may be one that is counted already. */
        bool is_variant = digest_is_known(image) && is_new(&seen, kernel, LAUNCHED, image);
        kernel->variants += is_variant;
        kernel->builds += is_variant && (!load->maker || is_framework_compile(load->maker));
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

static const char *pooled(struct census *census, struct span name)
{
    return text_pool_take(&census->texts, must(strndup(name.start, name.length)));
}

/* The code that asked for the compile is nearer to the source than the code that loaded it. */
static const struct event *event_with_author(const struct load *load)
{
    if (load && load->maker && load->maker->event.author)
        return &load->maker->event;
    return load && load->event.author ? &load->event : NULL;
}

static const char *origin_by_evidence(struct census *census, struct index *known,
                                      const char *symbol, const struct load *load)
{
    struct span package = dsl_numba_package(symbol);
    if (package.length && !span_is(package, "__main__"))
        return pooled(census, names_package_origin(package));
    const struct event *event = event_with_author(load);
    const char *author = event ? event->author : package.length ? "program" : NULL;
    /* A framework compiles any name that it is given, so only its own names count. */
    if (event && event->through_framework && !load->holder)
        return names_generator(symbol) ?: author;
    return origin_by_table(known, symbol, load) ?: author;
}

static const char *namespace_of(struct census *census, const struct kernel *kernel)
{
    struct span name = names_namespace(kernel->symbol);
    return name.length < SHORTEST_NAMESPACE ? NULL : pooled(census, name);
}

void kernels_attribute(struct census *census)
{
    struct index files = {0};
    vector_each(load, &census->loads)
        attribute_load(&files, *load);
    count_variants(census);
    struct index sharers = {0};
    vector_each(each, &census->kernels) {
        struct kernel *kernel = *each;
        const struct load *load = main_load(kernel);
        kernel->variants += kernel->launches && !kernel->variants;
        kernel->built = load ? load->built : BUILT_LOADED;
        kernel->library = load ? load->library : NULL;
        kernel->origin = text_pool_add(&census->texts, origin_by_rule(census, kernel));
        if (!kernel->origin && kernel->is_graph)
            kernel->origin = "graph";
        if (!kernel->origin)
            kernel->origin = origin_by_evidence(census, &files, kernel->symbol, load);
        if (!kernel->origin)
            SLOT(&sharers, digest_of_pointer(namespace_of(census, kernel)))->number++;
    }
    vector_each(each, &census->kernels) {
        struct kernel *kernel = *each;
        if (kernel->origin)
            continue;
        const struct load *load = main_load(kernel);
        const char *scope = namespace_of(census, kernel);
        if (scope && index_number(&sharers, digest_of_pointer(scope)) >= KERNELS_FOR_AN_ORIGIN)
            kernel->origin = scope;
        else if (load && library_file(load) == load->event.process->program)
            kernel->origin = "program";
        else
            kernel->origin = "unknown";
    }
    index_free(&sharers);
    index_free_with_values(&files);
}
