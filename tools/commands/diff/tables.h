/* Declares the tables of `kprof diff`. */
#pragma once

#include "census/findings/gate.h"
#include "commands/query.h"

struct diff {
    struct query query;
    struct gate gate;
    char *paths[SIDES];
    struct comparison comparison;
};

/* The context of their view is the diff. It is also the one row of `diff_table`. */
extern const struct table diff_table;
extern const struct table kernel_changes, group_changes, compile_changes, resource_changes;
