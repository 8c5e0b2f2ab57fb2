/* Writes the notes on missing GPU times, and on counts that differ from CUPTI's. */
#include "census/load/stages.h"

#include <inttypes.h>

struct difference {
    uint64_t sum, largest;
    const struct kernel *kernel; /* with the largest */
};

/* CUPTI's records are counted for the whole run. */
static uint64_t all_launches(const struct kernel *kernel)
{
    return kernel->launches + kernel->out_of_scope;
}

static void add_difference(struct difference *difference, const struct kernel *kernel, uint64_t by)
{
    add_to(&difference->sum, by);
    if (by > difference->largest) {
        difference->largest = by;
        difference->kernel = kernel;
    }
}

/* `is_explained` says that records are known to be missing, after a kill or for another tool. */
static void note_differences(struct census *census, bool is_explained)
{
    struct difference fewer = {0};
    struct difference more = {0};
    vector_each(each, &census->kernels) {
        const struct kernel *kernel = *each;
        if (kernel->cupti_records > all_launches(kernel))
            add_difference(&more, kernel, kernel->cupti_records - all_launches(kernel));
        else
            add_difference(&fewer, kernel, all_launches(kernel) - kernel->cupti_records);
    }
    census->missing.cupti_extra = more.sum;
    census->missing.cupti_missing = fewer.sum;
    /* If every record has its launch and the sums are equal, only the names differ. */
    if (more.kernel && fewer.kernel && more.sum == fewer.sum && !census->missing.untied) {
        census_note(census,
                    "CUPTI gave %" PRIu64 " %s in graphs another kernel's name, as it can after an "
                    "unload: most of all %s for %s. The counts are right, but the GPU time of "
                    "these launches may be under the wrong kernel.",
                    more.sum, plural(more.sum, "launch", "launches"), more.kernel->label,
                    fewer.kernel->label);
        return;
    }
    census->exact &= more.sum <= (census->missing.untied ? 0 : fewer.sum);
    if (more.kernel)
        census_note(census,
                    "CUPTI recorded %" PRIu64
                    " %s that kprof did not count, most of all for %s: %" PRIu64 " against %" PRIu64
                    ".",
                    more.sum, plural(more.sum, "launch", "launches"), more.kernel->label,
                    more.kernel->cupti_records, all_launches(more.kernel));
    if (fewer.kernel)
        census_note(census,
                    "GPU times leave out %" PRIu64
                    " %s of which CUPTI has given no record%s, most of all for %s: %" PRIu64
                    " of %" PRIu64 ".%s",
                    fewer.sum, plural(fewer.sum, "launch", "launches"),
                    census_has_ending(census, ENDED_RUNNING) ? " yet" : "", fewer.kernel->label,
                    fewer.largest, all_launches(fewer.kernel),
                    is_explained ? "" : " A process that leaves by _exit loses its last records.");
}

static void note_sampling(struct census *census)
{
    if (census->missing.gaps & TRACE_GAP_SAMPLING_YIELDED)
        census_note(census, "No samples were taken while another profiler, such as nsys or "
                            "torch.profiler, was on. The counts are not affected.");
    bool was_sampled = false;
    vector_each(process, &census->processes)
        was_sampled |= (*process)->was_sampled;
    if (was_sampled && census->gpu.count < census->totals.launches)
        census_note(
            census,
            "The GPU time lacks %s of %s: their kernels have no sample, or sampling was off.",
            COUNT_TEXT(census->totals.launches - census->gpu.count),
            COUNTED(census->totals.launches, "launch", "launches"));
    vector_each(kernel, &census->kernels)
        if ((*kernel)->is_graph && (*kernel)->gpu.count)
            census_note(census, "A graph is timed as a whole, so its kernels have no time of their "
                                "own. --gpu-time times each of them.");
}

void time_notes_finish(struct census *census)
{
    static const struct {
        uint32_t gap;
        const char *note;
    } causes[] = {
        {TRACE_GAP_CUPTI_MISSING, "No GPU time: CUPTI (libcupti.so.12 or .13) was not found. Put "
                                  "its folder on LD_LIBRARY_PATH, or set CUDA_HOME."},
        {TRACE_GAP_CUPTI_FAILED, "No GPU time: CUPTI would not start. It may not fit the driver, "
                                 "or be of a version that kprof does not know."},
        {TRACE_GAP_CUPTI_TAKEN, "No GPU time: another tool, such as nsys or torch.profiler, has "
                                "CUPTI. The counts are not affected."},
        {TRACE_GAP_CUPTI_YIELDED, "GPU time stops where another tool, such as torch.profiler, took "
                                  "CUPTI. The counts go on."},
    };
    bool may_be_behind = false;
    for (size_t i = 0; i < sizeof causes / sizeof *causes; i++) {
        if (census->missing.gaps & causes[i].gap) {
            census_note(census, "%s", causes[i].note);
            may_be_behind = true;
        }
    }
    bool was_on = false;
    vector_each(each, &census->processes) {
        const struct process *process = *each;
        was_on |= process->record.gpu_time;
        may_be_behind |=
            process->launches && (!process->record.gpu_time || process->ended != ENDED_EXIT);
        if (process->record.gpu_time && process->ended == ENDED_RUNNING)
            census_note(census, "GPU times of a running process lag behind its counts, usually by "
                                "less than a second.");
        if (process->record.gpu_time && process->ended == ENDED_CUT_SHORT)
            census_note(census,
                        "A process that was cut short lost the GPU times that CUPTI still held.");
    }
    note_sampling(census);
    /* In a stretch, CUPTI's records and the launches that they are of may fall on different sides.
     */
    if (was_on && !census->options.stretch.to_ns && !gpu_time_error(&census->gpu) &&
        (census->gpu.count || census->missing.unfinished || !may_be_behind))
        note_differences(census, may_be_behind);
    if (census->missing.untied)
        census_note(census,
                    "%" PRIu64 " of CUPTI's records could not be tied to a launch. Their time is "
                    "under their kernel, but under no range, line or stream.",
                    census->missing.untied);
    if (census->missing.unfinished)
        census_note(census,
                    "%" PRIu64
                    " %s no GPU time, having not finished when CUPTI's records were collected.",
                    census->missing.unfinished,
                    plural(census->missing.unfinished, "launch has", "launches have"));
    bool is_capped = !(census->missing.gaps & TRACE_GAP_WRITE_FAILED);
    const char *cause = is_capped ? "was full (KPROF_MAX_MB)" : "could not grow";
    if (census->missing.lost_events)
        census_note(census,
                    "The timeline lacks %" PRIu64
                    " events, because a trace %s. The counts are not affected.%s",
                    census->missing.lost_events, cause,
                    is_capped && !census->missing.overwritten_events
                        ? " `--timeline-keep newest` keeps the end of a run in place of its start."
                        : "");
    if (census->missing.overwritten_events)
        census_note(census,
                    "The timeline lacks its oldest %" PRIu64
                    " events, because a trace %s. The counts are not affected.",
                    census->missing.overwritten_events, cause);
}
