/* Adds the notes that an export needs if its format cannot show that a time is an estimate. */
#include "census/load/words.h"
#include "census/tables/grouping.h"
#include "formats/export.h"

void note_estimates(struct census *census)
{
    uint64_t error_ns = gpu_time_error(&census->gpu);
    if (error_ns)
        census_note(census,
                    "GPU times are estimates from samples. The total is %s, with an error of %s; "
                    "`kprof report` has the error of each part.",
                    DURATION_TEXT(census->gpu.total_ns), DURATION_TEXT(error_ns));
}

void note_sampled_stacks(struct census *census)
{
    vector_each(each, &census->facts) {
        const struct fact *fact = *each;
        if (fact->kernel && fact->process->was_sampled && !fact->process->record.stacks &&
            !fact->keys[BY_STACK]->is_placeholder) {
            census_note(census, "Only the samples have Python stacks, so times have frames and "
                                "launches have none. Run with --stacks python to get both.");
            return;
        }
    }
}
