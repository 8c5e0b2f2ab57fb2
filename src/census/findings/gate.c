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

static bool has_ending(const struct census *census, enum ending ending)
{
    vector_each(process, &census->processes)
        if ((*process)->ended == ending)
            return true;
    return false;
}

static enum doubt doubt_of(const struct gate *gate, const struct census *census)
{
    bool is_part = census->options.phase || census->options.range || census->since;
    if (!census->processes.count || (is_part && !census->totals.launches))
        return DOUBT_NOTHING_COUNTED;
    if (gate->allows_incomplete)
        return DOUBT_NONE;
    if (has_ending(census, ENDED_CUT_SHORT))
        return DOUBT_CUT_SHORT;
    if (has_ending(census, ENDED_UNKNOWN))
        return DOUBT_UNKNOWN_END;
    /* --since is meant for a program that is still running. */
    if (has_ending(census, ENDED_RUNNING) && !census->since)
        return DOUBT_RUNNING;
    return census->exact ? DOUBT_NONE : DOUBT_INEXACT;
}

/* This uses whole numbers, so that exactly N% is not more than N%. */
static bool grew_past(uint64_t old, uint64_t new, uint64_t growth)
{
    return new > old &&
           (unsigned __int128)(new - old) * 100 * ONE_PERCENT > (unsigned __int128)growth *old;
}

static bool trips(enum rule_kind kind, const struct rule *rule, const struct comparison *comparison)
{
    if (kind == RULE_NEW_KERNELS)
        return comparison->kernels_by_status[STATUS_NEW];
    if (kind == RULE_LATE_COMPILES)
        return comparison->late_compiles;
    return grew_past(comparison->sides[OLD]->totals.launches,
                     comparison->sides[NEW]->totals.launches, rule->growth);
}

/* A folder that was used again adds up its runs. --since takes the earlier ones out. */
static bool adds_up_more_runs(const struct census *one, const struct census *other)
{
    return other->totals.runs && one->totals.runs > other->totals.runs && !one->since;
}

static void judge_rule(struct gate *gate, enum rule_kind kind, const struct comparison *comparison)
{
    struct rule *rule = &gate->rules[kind];
    const struct census *old = comparison->sides[OLD];
    const struct census *new = comparison->sides[NEW];
    bool tripped = trips(kind, rule, comparison);
    /* What OLD lacks can trip a rule falsely. What NEW lacks can only hide a failure. */
    rule->side = OLD;
    rule->doubt = kind == RULE_LATE_COMPILES && tripped ? DOUBT_NONE : doubt_of(gate, old);
    if (kind == RULE_LATE_COMPILES && !new->late_is_defined) {
        rule->side = NEW;
        rule->doubt = DOUBT_NO_LATE;
    } else if (!rule->doubt && !tripped) {
        rule->side = NEW;
        rule->doubt = doubt_of(gate, new);
    }
    if (kind == RULE_LAUNCHES && !rule->doubt && !gate->allows_incomplete) {
        bool old_has_more = adds_up_more_runs(old, new);
        if (old_has_more || adds_up_more_runs(new, old)) {
            rule->side = old_has_more ? OLD : NEW;
            rule->doubt = DOUBT_MORE_RUNS;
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
    if (gate->rules[RULE_LATE_COMPILES].doubt == DOUBT_NO_LATE)
        gate->verdict = VERDICT_UNDECIDED;
}
