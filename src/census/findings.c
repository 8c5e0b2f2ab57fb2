#include "census/findings.h"

#include "census/internal.h"
#include "census/waste.h"

#include <inttypes.h>

/* docs/time.md explains these. */
enum {
    MANY_LAUNCHES = 1000,
    NARROW_NS = 1000000,
    FEWEST_STEPS = 10,
    COPY_THAT_BLOCKS_NS = 5000,
};

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static double milliseconds(uint64_t ns)
{
    return (double)ns / 1e6;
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
            text_format("%s (%" PRIu64 " of them)%s%s", worst->label, its->count,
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
        text_format("Many tiny launches: %" PRIu64 " (%.0f%%) %s", tiny.all.count, share,
                    census->gpu.count ? "run for under 5 us, about what it takes to launch one"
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
        text_format("Grids too small to fill the device: %" PRIu64
                    " launches (%.0f%%%s) have blocks for at most half of its %u multiprocessors",
                    narrow.all.count, share, timed ? " of the GPU time" : "",
                    census->multiprocessors),
        narrow.place, "Give each launch more work, or run several on streams of their own"};
}

/* With no range to tell, the rarest of the kernels that matter runs about once a step. */
static uint64_t steps_by_kernels(const struct census *census)
{
    uint64_t steps = 0;
    vector_each(kernel, &census->kernels)
        if ((*kernel)->launches >= FEWEST_STEPS &&
            percent((*kernel)->launches, census->totals.launches) >= 0.1 &&
            (!steps || (*kernel)->launches < steps))
            steps = (*kernel)->launches;
    return steps;
}

/* A copy to the host is a wait in itself where it blocks. */
static uint64_t stalls_at(const struct wait_site *site)
{
    bool copies_block = site->copies && site->host_ns / site->copies >= COPY_THAT_BLOCKS_NS;
    return copies_block && site->copies > site->waits ? site->copies : site->waits;
}

static void find_waits(const struct census *census, finding_list *findings)
{
    const struct wait_site *worst = NULL;
    uint64_t usual_steps = steps_by_kernels(census);
    vector_each(site, &census->wait_sites) {
        uint64_t steps = site->step ? site->steps : usual_steps;
        if (census->totals.launches && steps && percent(stalls_at(site), steps) >= 90 &&
            (!worst || site->host_ns > worst->host_ns))
            worst = site;
    }
    if (!worst)
        return;
    char *rate = worst->step ? text_format("in %" PRIu64 " instances of the range %s", worst->steps,
                                           worst->step)
                             : text_format("among %" PRIu64 " launches", census->totals.launches);
    *APPEND(findings) = (struct finding){
        "wait_every_step",
        text_format("A wait in every step: %" PRIu64
                    " waits for the GPU %s blocked the host for %.1f ms",
                    stalls_at(worst), rate, milliseconds(worst->host_ns)),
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
        if ((late ? (*build)->event.late : (*build)->repeat) && !(*build)->event.paused &&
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
        text_format("%s: %" PRIu64 " took %.1f ms",
                    late ? "Late compiles" : "Repeated compiles, of the same source and options",
                    cost.count, milliseconds(cost.ns)),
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
