/* Decides which contexts are inside --phase and --range, and outside --no-autotuning. */
#include "census/load/contexts.h"
#include "census/load/folding.h"
#include "census/load/frameworks.h"
#include "census/load/stages.h"

#include <fnmatch.h>

/* An equal name fits too, since brackets in a name would otherwise be read as a glob. */
static bool fits(const char *wanted, const char *name)
{
    return strcmp(wanted, name) == 0 || fnmatch(wanted, name, 0) == 0;
}

/* The user may ask for a name as the program gave it, or as the report shows it. */
static bool fits_either(struct reader *reader, const char *wanted, const char *shown,
                        const char *recorded)
{
    if (!reader_spend(reader, strlen(recorded) / BYTES_PER_STEP))
        return false;
    if (fits(wanted, shown))
        return true;
    bool fits_recorded = shown != recorded && fits(wanted, recorded);
    /* The preload may have folded further names that would have fitted. */
    reader->census->scratch->scope_is_unsure |= fits_recorded && reader->preload_folded_names;
    return fits_recorded;
}

static bool is_in_phase(struct reader *reader, const char *wanted, trace_ref context)
{
    const struct trace_context *phase = reader_phase(reader, context);
    return phase && phase->name &&
           fits_either(reader, wanted, context_name(reader, phase),
                       reader_name(reader, phase->name));
}

static bool is_in_range(struct reader *reader, const char *wanted, trace_ref context,
                        trace_ref capture)
{
    char *shown = NULL;
    char *recorded = NULL;
    bool found = false;
    bool folded = false;
    const level_list *levels = levels_of(reader, context, capture, false);
    vector_each(level, levels) {
        folded |= !level->range;
        if (found || !level->range || !reader_spend(reader, 0))
            continue;
        text_append(&shown, "/", "%s", level->range);
        text_append(&recorded, "/", "%s", level->recorded);
        found = fits_either(reader, wanted, level->range, level->recorded) ||
                fits_either(reader, wanted, shown, recorded);
    }
    free(shown);
    free(recorded);
    reader->census->scratch->scope_is_unsure |= folded && !found;
    return found;
}

bool scope_names_include(struct reader *reader, trace_ref context, trace_ref capture)
{
    enum {
        UNKNOWN,
        INSIDE,
        OUTSIDE
    };
    const struct census_options *options = &reader->census->options;
    if (!options->phase && !options->range)
        return true;
    const trace_ref both[] = {context, capture};
    uint64_t *answer = &SLOT(&reader->scopes, digest_of(both, sizeof both, 0))->number;
    if (*answer == UNKNOWN)
        *answer = (!options->phase || is_in_phase(reader, options->phase, context)) &&
                          (!options->range || is_in_range(reader, options->range, context, capture))
                      ? INSIDE
                      : OUTSIDE;
    reader->census->scope_is_empty &= *answer != INSIDE;
    return *answer == INSIDE;
}

bool scope_includes(struct reader *reader, trace_ref context, trace_ref capture)
{
    return !(reader->census->options.leaves_out_autotuning &&
             enclosing_work_of(reader, context) & IN_AUTOTUNING) &&
           scope_names_include(reader, context, capture);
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
    if (census->totals.captured || census->totals.failed_launches || census->totals.unloads)
        census_note(census, "Unloads, and captured and failed launches, have no phase or range: "
                            "their counts are those of the whole run.");
    if (census->scratch->scope_is_unsure) {
        census->exact = false;
        census_note(census, "Some names were folded and may have been the one asked for, so the "
                            "counts are a lower bound.");
    }
}
