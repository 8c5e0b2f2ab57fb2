/* Judges a comparison by the rules of --fail-on, if both runs have enough data for that. */
#include "census/findings/gate.h"

bool gate_has_rules(const struct gate *gate)
{
    bool any = false;
    for (enum rule_kind kind = 0; kind < RULE_KINDS; kind++)
        any |= gate->rules[kind].text != NULL;
    return any;
}

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {"passed", "undecided", "failed"};
    return names[verdict];
}

static enum doubt doubt_of(const struct gate *gate, const struct census *census)
{
    bool is_part = census->options.phase || census->options.range || census->since ||
                   census->options.stretch.to_ns;
    if (!census->processes.count || (is_part && !census->totals.launches))
        return DOUBT_NOTHING_COUNTED;
    if (gate->allows_incomplete)
        return DOUBT_NONE;
    if (census_has_ending(census, ENDED_CUT_SHORT))
        return DOUBT_CUT_SHORT;
    if (census_has_ending(census, ENDED_UNKNOWN))
        return DOUBT_UNKNOWN_END;
    /* --since and --last are meant for a program that is still running. */
    if (census_has_ending(census, ENDED_RUNNING) && !census->since &&
        !census->options.stretch.to_ns)
        return DOUBT_RUNNING;
    return census->exact ? DOUBT_NONE : DOUBT_INEXACT;
}

const struct measure *rule_measure(enum rule_kind kind, const struct change *change)
{
    return kind == RULE_LAUNCHES   ? &change->count
           : kind == RULE_GPU_TIME ? &change->time
           : kind == RULE_SYNCS    ? &change->syncs
           : kind == RULE_MEMORY   ? &change->memory
                                   : NULL;
}

/* This uses whole numbers, so that exactly N% is not more than N%. */
static bool grew_past(const struct measure *measure, uint64_t growth)
{
    return measure->growth > 0 && (unsigned __int128)measure->growth * 100 * ONE_PERCENT >
                                      (unsigned __int128)growth * measure->sides[OLD];
}

static bool trips(enum rule_kind kind, const struct rule *rule, const struct comparison *comparison)
{
    if (kind == RULE_NEW_KERNELS)
        return comparison->kernels_by_status[STATUS_NEW];
    if (kind == RULE_LATE_COMPILES)
        return comparison->late_compiles;
    if (kind == RULE_LATE_LOADS)
        return comparison->late_load_count;
    return grew_past(rule_measure(kind, &comparison->total), rule->growth);
}

/* Finds whether a side lacks the very thing that the rule is about. */
static enum doubt lack_of(enum rule_kind kind, const struct comparison *comparison, enum side *side)
{
    *side = NEW;
    if ((kind == RULE_LATE_COMPILES || kind == RULE_LATE_LOADS) &&
        !comparison->sides[NEW]->late_is_defined)
        return DOUBT_NO_LATE;
    if (kind == RULE_LATE_LOADS && comparison->late_load_count == COUNT_UNKNOWN)
        return DOUBT_NOT_SAVED;
    if (kind == RULE_SYNCS && !comparison->basis.has_operations) {
        *side = comparison->sides[OLD]->unsaved.operations ? OLD : NEW;
        return DOUBT_NOT_SAVED;
    }
    if (kind == RULE_MEMORY && !comparison->total.memory.is_known) {
        *side = comparison->sides[OLD]->memory.peak_bytes == COUNT_UNKNOWN ? OLD : NEW;
        return DOUBT_NO_MEMORY;
    }
    *side = comparison->side_at_fault;
    return kind == RULE_GPU_TIME && comparison->time_fault ? DOUBT_TIME : DOUBT_NONE;
}

/* A folder that was used again adds up its runs. --since takes the earlier ones out. */
static bool adds_up_more_runs(const struct census *one, const struct census *other)
{
    return other->totals.runs && one->totals.runs > other->totals.runs && !one->since &&
           !one->options.stretch.to_ns;
}

/* Stretches are compared by their lengths, and a pause makes one shorter than it seems. */
static bool is_paused_stretch(const struct census *census)
{
    return census->options.stretch.to_ns && census->missing.paused_launches;
}

static void judge_rule(struct gate *gate, enum rule_kind kind, const struct comparison *comparison)
{
    struct rule *rule = &gate->rules[kind];
    const struct census *old = comparison->sides[OLD];
    const struct census *new = comparison->sides[NEW];
    bool tripped = trips(kind, rule, comparison);
    bool is_about_new = kind == RULE_LATE_COMPILES || kind == RULE_LATE_LOADS;
    enum side lacking;
    enum doubt lack = lack_of(kind, comparison, &lacking);
    /* What OLD lacks can trip a rule falsely. What NEW lacks can only hide a failure. */
    rule->side = OLD;
    rule->doubt = is_about_new && tripped ? DOUBT_NONE : doubt_of(gate, old);
    if (lack) {
        rule->side = lacking;
        rule->doubt = lack;
    } else if (!rule->doubt && !tripped) {
        rule->side = NEW;
        rule->doubt = doubt_of(gate, new);
    }
    if (rule_measure(kind, &comparison->total) && !rule->doubt && !gate->allows_incomplete) {
        bool old_has_more = adds_up_more_runs(old, new);
        if (old_has_more || adds_up_more_runs(new, old)) {
            rule->side = old_has_more ? OLD : NEW;
            rule->doubt = DOUBT_MORE_RUNS;
        } else if (is_paused_stretch(old) || is_paused_stretch(new)) {
            rule->side = is_paused_stretch(old) ? OLD : NEW;
            rule->doubt = DOUBT_PAUSED;
        }
    }
    rule->verdict = rule->doubt ? VERDICT_UNDECIDED : tripped ? VERDICT_FAILED : VERDICT_PASSED;
}

void gate_judge(struct gate *gate, const struct comparison *comparison)
{
    for (enum rule_kind kind = 0; kind < RULE_KINDS; kind++) {
        if (gate->rules[kind].text)
            judge_rule(gate, kind, comparison);
        if (gate->rules[kind].verdict > gate->verdict)
            gate->verdict = gate->rules[kind].verdict;
    }
    /* A rule that can never be judged is a wrong call, whatever the others say. */
    if (gate->rules[RULE_LATE_COMPILES].doubt == DOUBT_NO_LATE ||
        gate->rules[RULE_LATE_LOADS].doubt == DOUBT_NO_LATE)
        gate->verdict = VERDICT_UNDECIDED;
}
