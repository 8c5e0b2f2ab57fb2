#include "census/findings.h"

#include "census/internal.h"
#include "census/waste.h"

#include <stdio.h>

/* docs/time.md explains these. */
enum {
    MANY_LAUNCHES = 1000,
    NARROW_NS = 1000000,
    LONGEST_STEP = 5000, /* launches; the driver's queue would stall a longer one anyway */
    COPY_THAT_BLOCKS_NS = 5000,
};

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* With commas, as in the tables. It lasts to the end of the expression. */
static struct figure {
    char text[32];
} figure(uint64_t number)
{
    struct figure result = number < 1000 ? (struct figure){""} : figure(number / 1000);
    size_t length = strlen(result.text);
    snprintf(result.text + length, sizeof result.text - length, length ? ",%03u" : "%u",
             (unsigned)(number % 1000));
    return result;
}

static struct figure duration(uint64_t ns)
{
    struct figure result;
    bool is_short = ns < 1000000;
    snprintf(result.text, sizeof result.text, is_short ? "%.1f us" : "%.1f ms",
             (double)ns / (is_short ? 1e3 : 1e6));
    return result;
}

struct diagnosis {
    struct symptom all;
    char *place;
};

static struct diagnosis diagnose(const struct census *census, bool narrow)
{
    struct diagnosis diagnosis = {0};
    const struct kernel *worst = NULL;
    const struct symptom *its = NULL;
    bool by_time = narrow && census->gpu.count;
    vector_each(kernel, &census->kernels) {
        const struct symptoms *symptoms =
            census->gpu.count ? &(*kernel)->by_time : &(*kernel)->by_shape;
        const struct symptom *symptom = narrow ? &symptoms->narrow : &symptoms->tiny;
        add_to(&diagnosis.all.count, symptom->count);
        add_to(&diagnosis.all.gpu_ns, symptom->gpu_ns);
        if (!its || (by_time ? symptom->gpu_ns > its->gpu_ns : symptom->count > its->count)) {
            worst = *kernel;
            its = symptom;
        }
    }
    if (worst)
        diagnosis.place =
            text_format("%s (%s of them)%s%s", worst->label, figure(its->count).text,
                        its->place ? ", most from " : "", its->place ? its->place : "");
    return diagnosis;
}

static void find_tiny(const struct census *census, finding_list *findings)
{
    struct diagnosis tiny = diagnose(census, false);
    double share =
        percent(tiny.all.count, census->gpu.count ? census->gpu.count : census->totals.launches);
    if (tiny.all.count < MANY_LAUNCHES || share < 50) {
        free(tiny.place);
        return;
    }
    *APPEND(findings) = (struct finding){
        "tiny_launches",
        text_format("Many tiny launches: %s (%.0f%%) %s", figure(tiny.all.count).text, share,
                    census->gpu.count
                        ? "take under 5 us of GPU time, about what it takes to launch one"
                        : "have at most 1,024 threads"),
        tiny.place,
        census->gpu.count
            ? "A CUDA graph or fusion would save their launches"
            : "If --gpu-time shows them short, a CUDA graph or fusion would save their launches"};
}

static void find_narrow(const struct census *census, finding_list *findings)
{
    struct diagnosis narrow = diagnose(census, true);
    bool timed = census->gpu.count;
    double share = timed ? percent(narrow.all.gpu_ns, census->gpu.total_ns)
                         : percent(narrow.all.count, census->totals.launches);
    if (timed ? narrow.all.gpu_ns < NARROW_NS || share < 25
              : narrow.all.count < MANY_LAUNCHES || share < 50) {
        free(narrow.place);
        return;
    }
    *APPEND(findings) = (struct finding){
        "small_grids",
        text_format("Grids too small to fill the device: %s"
                    " launches (%.0f%%%s) have blocks for at most half of its %u multiprocessors",
                    figure(narrow.all.count).text, share, timed ? " of the GPU time" : "",
                    census->multiprocessors),
        narrow.place, "Give each launch more work, or run several on streams of their own"};
}

static int rarest_first(const void *left, const void *right)
{
    const struct kernel *a = *(struct kernel *const *)left;
    const struct kernel *b = *(struct kernel *const *)right;
    return a->launches == b->launches  ? strcmp(a->label, b->label)
           : a->launches > b->launches ? 1
                                       : -1;
}

/* With no range to tell, the rarest kernel runs about once a step, once the rarest 1% of the
 * launches are set aside as setting up and logging. NULL for a run with no loop. */
static const struct kernel *once_a_step(const struct census *census)
{
    kernel_list repeated = {0};
    vector_each(kernel, &census->kernels)
        if ((*kernel)->launches >= FEWEST_STEPS)
            *APPEND(&repeated) = *kernel;
    vector_sort(&repeated, rarest_first);
    const struct kernel *found = NULL;
    uint64_t launches = 0;
    for (size_t i = 0; i < repeated.count && !found; i++) {
        add_to(&launches, repeated.items[i]->launches);
        found = percent(launches, census->totals.launches) >= 1 ? repeated.items[i] : NULL;
    }
    free(repeated.items);
    return found;
}

/* A copy to the host is a wait in itself where it blocks. */
static struct amounts stalls_at(const struct wait_site *site)
{
    struct amounts stalls = {.count = site->waits, .host_ns = site->wait_ns};
    if (site->all_copies && site->copy_ns / site->all_copies >= COPY_THAT_BLOCKS_NS) {
        stalls.count = site->copies > site->waits ? site->copies : site->waits;
        add_to(&stalls.host_ns, site->copy_ns);
    }
    return stalls;
}

static void find_waits(const struct census *census, finding_list *findings)
{
    const struct wait_site *worst = NULL;
    const struct kernel *pace = once_a_step(census);
    vector_each(site, &census->wait_sites) {
        uint64_t steps = site->step ? site->steps : pace ? pace->launches : 0;
        struct amounts stalls = stalls_at(site);
        if (percent(stalls.count, steps) >= 90 &&
            census->totals.launches / stalls.count <= LONGEST_STEP &&
            (!worst || stalls.host_ns > stalls_at(worst).host_ns))
            worst = site;
    }
    if (!worst || !(worst->step || pace))
        return;
    struct amounts stalls = stalls_at(worst);
    char *rate = worst->step ? text_format("in %s instances of the range %s",
                                           figure(worst->steps).text, worst->step)
                             : text_format("in a run with %s launches of %s",
                                           figure(pace->launches).text, pace->label);
    *APPEND(findings) = (struct finding){
        "wait_every_step",
        text_format("A wait in every step: %s waits %s, which took %s of host time",
                    figure(stalls.count).text, rate, duration(stalls.host_ns).text),
        worst->place ? text_format("%s", worst->place) : NULL,
        worst->place ? "Read results back less often, so that the host can run ahead"
                     : "Run with --stacks python or --stacks native to find the line"};
    free(rate);
}

static void find_compiles(const struct census *census, finding_list *findings, struct cost cost,
                          bool late)
{
    const struct build *slowest = NULL;
    vector_each(build, &census->builds)
        if ((late ? (*build)->event.late : (*build)->repeat) && !(*build)->event.left_out &&
            (!slowest || (*build)->event.ns > slowest->event.ns))
            slowest = *build;
    if (!slowest)
        return;
    const struct event *event = &slowest->event;
    const char *name = event->kernels.count ? event->kernels.items[0]->label
                       : slowest->program   ? slowest->program
                                            : "a link";
    *APPEND(findings) = (struct finding){
        late ? "late_compiles" : "repeated_compiles",
        text_format("%s: %s took %s of host time",
                    late ? "Late compiles" : "Repeated compiles, of the same source and options",
                    figure(cost.count).text, duration(cost.ns).text),
        text_format("%s%s%s", name, event->line ? ", from " : "", event->line ? event->line : ""),
        late ? "Warm these kernels up earlier; `kprof jit` lists them"
             : "Keep the result; `kprof jit` lists them"};
}

finding_list findings_of(const struct census *census)
{
    finding_list findings = {0};
    struct waste waste = waste_of(census);
    find_waits(census, &findings);
    find_tiny(census, &findings);
    find_narrow(census, &findings);
    find_compiles(census, &findings, waste.repeated, false);
    find_compiles(census, &findings, waste.late_compiles, true);
    waste_free(&waste);
    return findings;
}

void findings_free(finding_list *findings)
{
    vector_each(finding, findings) {
        free(finding->evidence);
        free(finding->place);
    }
    free(findings->items);
}
