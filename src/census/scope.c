/* --phase and --range: which part of a run the census is of. */
#include "census/contexts.h"

#include <fnmatch.h>

/* A name with brackets in it is more likely meant as it stands. */
static bool fits(const char *wanted, const char *name)
{
    return name && (strcmp(wanted, name) == 0 || fnmatch(wanted, name, 0) == 0);
}

static bool is_in_phase(struct intake *intake, const char *wanted, trace_ref context)
{
    const struct trace_context *phase = intake_phase(intake, context);
    return phase && fits(wanted, intake_text(intake, phase->name));
}

static bool is_in_range(struct intake *intake, const char *wanted, trace_ref context,
                        trace_ref capture)
{
    char *path = NULL;
    bool found = false;
    bool folded = false;
    const step_list *steps = steps_of(intake, context, capture, false);
    vector_each(step, steps) {
        folded |= !step->range;
        if (found || !step->range)
            continue;
        char *longer = text_format("%s%s%s", path ? path : "", path ? "/" : "", step->range);
        free(path);
        path = longer;
        found = fits(wanted, step->range) || fits(wanted, path);
    }
    free(path);
    intake->census->scope_is_unsure |= folded && !found;
    return found;
}

bool intake_in_scope(struct intake *intake, trace_ref context, trace_ref capture)
{
    enum {
        UNKNOWN,
        INSIDE,
        OUTSIDE
    };
    const struct census_options *options = &intake->census->options;
    if (!options->phase && !options->range)
        return true;
    const trace_ref both[] = {context, capture};
    uint64_t *answer = &SLOT(&intake->scopes, digest_of(both, sizeof both, 0))->number;
    if (*answer == UNKNOWN)
        *answer = (!options->phase || is_in_phase(intake, options->phase, context)) &&
                          (!options->range || is_in_range(intake, options->range, context, capture))
                      ? INSIDE
                      : OUTSIDE;
    intake->census->scope_is_empty &= *answer != INSIDE;
    return *answer == INSIDE;
}

void scope_finish(struct census *census)
{
    const char *phase = census->options.phase;
    const char *range = census->options.range;
    if (!phase && !range)
        return;
    char *scope = phase && range ? text_format("the phase '%s' and the range '%s'", phase, range)
                                 : text_format("the %s '%s'", phase ? "phase" : "range",
                                               phase ? phase : range);
    if (census->scope_is_empty)
        census_note(census, "Nothing happened in %s; `kprof report --by %s` lists those there are.",
                    scope, range ? "range" : "phase");
    else
        census_note(census, "Only what happened in %s is counted.", scope);
    free(scope);
    if (census->totals.captured || census->totals.refused || census->totals.unloads)
        census_note(census, "Unloads, and captured and refused launches, have no phase or range: "
                            "their counts are those of the whole run.");
    if (census->scope_is_unsure) {
        census->exact = false;
        census_note(census, "Some ranges were folded and may have been the one asked for, so the "
                            "counts are a lower bound.");
    }
}
