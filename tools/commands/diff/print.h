/* A comparison and its gate, in any format. */
#pragma once

#include "census/compare/gate.h"
#include "query.h"

struct diff {
    struct query query;
    struct gate gate;
    char *paths[SIDES];
    struct comparison comparison;
};

/* On standard output; what keeps the gate from passing is on standard error too. */
void print_diff(const struct diff *diff);
void print_diff_json(const struct diff *diff);
