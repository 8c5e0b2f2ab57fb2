/* Finds compiles that repeat an earlier one, and compiles that come after the warm-up. */
#include "census/findings/finding.h"
#include "census/findings/waste.h"

static void find_compiles(const struct census *census, finding_list *findings,
                          struct event_total total, bool late)
{
    const struct build *slowest = NULL;
    vector_each(build, &census->builds)
        if ((late ? (*build)->event.late : (*build)->repeat) && !(*build)->event.left_out &&
            (!slowest || event_total_ns(&(*build)->event) > event_total_ns(&slowest->event)))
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
                    COUNT_TEXT(total.count), DURATION_TEXT(total.ns)),
        text_format("%s%s%s", name, event->line ? ", from " : "", event->line ? event->line : ""),
        late ? "Warm these kernels up earlier; `kprof jit` lists them"
             : "Keep the result; `kprof jit` lists them"};
}

void find_wasted_compiles(const struct census *census, finding_list *findings)
{
    struct waste waste = waste_of(census);
    find_compiles(census, findings, waste.repeated, false);
    find_compiles(census, findings, waste.late_compiles, true);
    waste_free(&waste);
}
