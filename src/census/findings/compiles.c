/* Finds compiles that repeat an earlier one, come after the warm-up, or just take long. */
#include "census/findings/finding.h"

#include "base/clock.h"

/* A compile is reported under the first of these that fits it and has enough time at stake. */
enum compile_kind {
    REPEATED,
    LATE,
    ANY,
    COMPILE_KINDS
};

struct compile {
    const struct event *event;
    const char *name;
    bool fits[COMPILE_KINDS], is_by_driver, is_recompile, is_reported;
    uint64_t ns; /* less than its own time where other threads were compiling too */
};

typedef VECTOR(struct compile) compile_list;

static int compare_starts(const void *left, const void *right)
{
    const struct event *a = ((const struct compile *)left)->event;
    const struct event *b = ((const struct compile *)right)->event;
    int order = most_first(b->process->position, a->process->position);
    return order ? order : most_first(b->at_ns, a->at_ns);
}

static void remove_overlaps(compile_list *compiles)
{
    vector_sort(compiles, compare_starts);
    const struct process *process = NULL;
    uint64_t reached = 0;
    vector_each(compile, compiles) {
        const struct event *event = compile->event;
        reached = event->process == process ? reached : 0;
        process = event->process;
        uint64_t end = event->at_ns;
        add_to(&end, event->ns);
        compile->ns = smaller(event->ns, minus(end, reached));
        add_to(&compile->ns, event->repeats_ns);
        reached = end > reached ? end : reached;
    }
}

static compile_list compiles_of(const struct census *census)
{
    compile_list compiles = {0};
    vector_each(each, &census->builds) {
        const struct build *build = *each;
        if (!build->event.left_out && !build->is_nested)
            *APPEND(&compiles) = (struct compile){&build->event, build->program ?: "a link",
                                                  .fits = {build->repeat, build->event.late, true},
                                                  .is_recompile = is_recompile(build)};
    }
    /* A saved report does not list loads, so --since cannot tell which are new. */
    vector_each(load, &census->loads)
        if (!(*load)->event.left_out && (*load)->image.format == TRACE_IMAGE_PTX && !census->since)
            *APPEND(&compiles) = (struct compile){&(*load)->event, "a load of PTX",
                                                  .fits[ANY] = true, .is_by_driver = true};
    remove_overlaps(&compiles);
    return compiles;
}

static const char *advice_on(enum compile_kind kind, const struct compile *slowest,
                             bool is_mostly_driver)
{
    if (slowest->is_recompile)
        return "The slowest is a recompile, so keep its inputs the same";
    if (kind != ANY)
        return kind == LATE ? "Warm these kernels up earlier" : "Keep the result";
    if (slowest->event->process->record.cold)
        return "This run started with empty caches, so a normal run may compile less";
    return is_mostly_driver ? "Build for this GPU's architecture, or keep the driver's cache "
                              "(CUDA_CACHE_PATH, CUDA_CACHE_MAXSIZE)"
                            : "Cache the compiled code on disk, or compile fewer variants";
}

static void find_kind(struct search *search, compile_list *compiles, enum compile_kind kind)
{
    static const char *const kinds[] = {"repeated_compiles", "late_compiles", "compile_time"};
    static const char *const titles[] = {"Repeated compiles, of the same source and options",
                                         "Late compiles", "Compile time"};
    const struct compile *slowest = NULL;
    uint64_t count = 0;
    uint64_t host_ns = 0;
    uint64_t driver_ns = 0;
    uint64_t ns = 0;
    bool are_others = false;
    vector_each(compile, compiles) {
        are_others |= compile->is_reported && compile->fits[kind];
        if (compile->is_reported || !compile->fits[kind])
            continue;
        uint64_t own_ns = event_total_ns(compile->event);
        add_to(&count, event_count(compile->event));
        add_to(&host_ns, own_ns);
        add_to(&driver_ns, compile->is_by_driver ? own_ns : 0);
        add_to(&ns, compile->ns);
        if (!slowest || own_ns > event_total_ns(slowest->event))
            slowest = compile;
    }
    const struct wall_time *time = &search->census->time;
    ns = per_process(search, ns);
    /* Compiling costs nothing while the GPU is busy. */
    if (time->busy_ns != COUNT_UNKNOWN)
        ns = smaller(ns, minus(time->run_ns, time->busy_ns));
    /* Most runs compile a little, which says nothing if the run's length is unknown. */
    if (!slowest || (kind == ANY && !search->knows_run && ns < SECOND_NS))
        return;
    struct finding *finding = finding_add(search, kinds[kind], ns, true);
    if (!finding)
        return;
    finding->evidence = text_format("%s: %s%s %s took %s of host time", titles[kind],
                                    COUNT_TEXT(count), are_others ? " more" : "",
                                    plural(count, "compile", "compiles"), DURATION_TEXT(host_ns));
    bool is_mostly_driver = driver_ns > host_ns / 2;
    if (is_mostly_driver)
        text_append(&finding->evidence, ", ", "most of it in the driver's PTX compiler");
    const struct event *event = slowest->event;
    finding->place =
        text_format("%s", event->kernels.count ? event->kernels.items[0]->label : slowest->name);
    if (event->line)
        text_append(&finding->place, ", ", "from %s", event->line);
    finding->advice = text_format("%s; `kprof jit` lists the compiles%s",
                                  advice_on(kind, slowest, is_mostly_driver),
                                  slowest->is_recompile ? " and their reasons" : "");
    vector_each(compile, compiles)
        compile->is_reported |= compile->fits[kind];
}

/* The GPU's gaps during these compiles are explained now. A first compile is usually in a pause,
 * and a repeated one in a gap that recurs. */
static void subtract_from_gaps(struct search *search, const compile_list *compiles)
{
    uint64_t first_ns = 0;
    uint64_t repeated_ns = 0;
    vector_each(compile, compiles) {
        const struct event *event = compile->event;
        bool is_after_launch = event->at_ns >= event->process->working.from_ns;
        if (compile->is_reported && (is_after_launch || event->repeats))
            add_to(compile->fits[REPEATED] ? &repeated_ns : &first_ns,
                   is_after_launch ? compile->ns : event->repeats_ns);
    }
    first_ns = per_process(search, first_ns);
    repeated_ns = per_process(search, repeated_ns);
    search->cpu_ns = minus(minus(search->cpu_ns, first_ns), repeated_ns);
    search->long_gaps.ns =
        minus(minus(search->long_gaps.ns, repeated_ns), minus(first_ns, search->pause_ns));
}

void find_compiles(struct search *search)
{
    compile_list compiles = compiles_of(search->census);
    for (enum compile_kind kind = 0; kind < COMPILE_KINDS; kind++)
        find_kind(search, &compiles, kind);
    subtract_from_gaps(search, &compiles);
    free(compiles.items);
}
