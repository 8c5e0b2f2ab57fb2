/* The few things in a run that look worth changing, each with the numbers that say so. */
#pragma once

#include "census/census.h"

enum {
    FEWEST_STEPS = 10
};

struct finding {
    const char *kind;
    char *evidence, *place; /* `place` may be NULL */
    const char *advice;
};

/* At most one of each of the five kinds. */
typedef VECTOR(struct finding) finding_list;

finding_list findings_of(const struct census *census);
void findings_free(finding_list *findings);
