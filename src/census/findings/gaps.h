/* Sorts the GPU's idle gaps into short ones, long ones that recur, and pauses. */
#pragma once

#include "census/load/model.h"

struct recurring_gaps {
    uint64_t count, ns;
    const char *places[2]; /* whose launches ended most of the time; either may be NULL */
    bool is_in_pytorch;
};

enum gap_kind {
    GAP_SHORT,
    GAP_LONG,
    GAP_PAUSE
};

/* The gaps of one kind, summed over all processes. */
struct recurring_gaps gaps_of(const struct census *census, enum gap_kind kind);
/* Malloc'd: "train.py:41" or "train.py:41 and train.py:44". NULL if no place is known. */
char *gaps_place(const struct recurring_gaps *gaps);
