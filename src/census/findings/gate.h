/* Judges a comparison by the rules of --fail-on, if both runs have enough data for that. */
#pragma once

#include "census/tables/compare.h"

enum rule_kind {
    RULE_NEW_KERNELS,
    RULE_LAUNCHES,
    RULE_LATE_COMPILES,
    RULE_GPU_TIME,
    RULE_SYNCS,
    RULE_LATE_LOADS,
    RULE_MEMORY,
    RULE_KINDS
};

enum {
    PERCENT_DECIMALS = 6,
    ONE_PERCENT = 1000000
};

/* The worst is last. */
enum verdict {
    VERDICT_PASSED,
    VERDICT_UNDECIDED,
    VERDICT_FAILED
};

/* Why one run's counts may be incomplete, or cannot be compared. */
enum doubt {
    DOUBT_NONE,
    DOUBT_NO_LATE, /* nothing says when the warm-up ends, so nothing can be called late */
    DOUBT_NOTHING_COUNTED,
    DOUBT_CUT_SHORT,
    DOUBT_UNKNOWN_END,
    DOUBT_RUNNING,
    DOUBT_INEXACT,
    DOUBT_MORE_RUNS,
    DOUBT_PAUSED,
    DOUBT_NO_MEMORY,
    DOUBT_TIME,     /* the comparison's `time_fault` says more */
    DOUBT_NOT_SAVED /* a saved report lacks what the rule counts */
};

struct rule {
    const char *text; /* as the user wrote it; NULL when it was not asked for */
    uint64_t growth;  /* by how much its measure may grow, in millionths of a percent */
    enum verdict verdict;
    enum doubt doubt; /* why it is undecided; `side` is the one at fault */
    enum side side;
};

struct gate {
    struct rule rules[RULE_KINDS];
    bool allows_incomplete;
    enum verdict verdict;
};

/* What a rule with a percentage limits, of a row or of the total. NULL for other rules. */
const struct measure *rule_measure(enum rule_kind kind, const struct change *change);
bool gate_has_rules(const struct gate *gate);
void gate_judge(struct gate *gate, const struct comparison *comparison);
const char *verdict_name(enum verdict verdict);
