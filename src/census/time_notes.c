/* What is missing from GPU times and the timeline, and how our counts compare with CUPTI's. */
#include "census/internal.h"

#include <inttypes.h>

static void note_differences(struct census *census, bool may_be_behind)
{
    uint64_t fewer = 0;
    uint64_t more = 0;
    const struct kernel *worst = NULL;
    uint64_t worst_by = 0;
    vector_each(each, &census->kernels) {
        const struct kernel *kernel = *each;
        bool has_more = kernel->cupti_records > kernel->launches;
        uint64_t by = has_more ? kernel->cupti_records - kernel->launches
                               : kernel->launches - kernel->cupti_records;
        add_to(has_more ? &more : &fewer, by);
        if (by > worst_by && (has_more || !may_be_behind)) {
            worst = kernel;
            worst_by = by;
        }
    }
    census->cupti_extra = more;
    census->cupti_missing = fewer;
    if (fewer && may_be_behind)
        census_note(census,
                    "GPU times leave out %" PRIu64
                    " of the launches, of which CUPTI gave no record.",
                    fewer);
    /* Under another name it is the same launch: CUPTI can keep the name of an unloaded kernel. */
    census->exact &= more <= fewer;
    if (worst)
        census_note(census,
                    "CUPTI's records differ from the counts: it has %" PRIu64
                    " kernels that kprof did not "
                    "count, and lacks %" PRIu64 ". The largest difference is for %s: %" PRIu64
                    " against %" PRIu64 " launches.",
                    more, fewer, worst->label, worst->cupti_records, worst->launches);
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
        if (census->gaps & causes[i].gap) {
            census_note(census, "%s", causes[i].note);
            may_be_behind = true;
        }
    }
    bool was_on = false;
    vector_each(each, &census->processes) {
        const struct process *process = *each;
        was_on |= process->facts.gpu_time;
        may_be_behind |=
            process->launches && (!process->facts.gpu_time || process->ended != ENDED_EXIT);
        if (process->facts.gpu_time && process->ended == ENDED_CUT_SHORT)
            census_note(census,
                        "A process that was cut short lost the GPU times that CUPTI still held.");
    }
    if (census->gpu.count || census->unfinished || (was_on && !may_be_behind))
        note_differences(census, may_be_behind);
    if (census->unfinished)
        census_note(
            census,
            "%" PRIu64
            " %s had not finished when CUPTI's records were collected, and so have no GPU time.",
            census->unfinished, plural(census->unfinished, "kernel", "kernels"));
    if (census->lost_events)
        census_note(census,
                    "The timeline lacks %" PRIu64
                    " events, for want of room (KPROF_MAX_MB). The counts are not affected.",
                    census->lost_events);
}
