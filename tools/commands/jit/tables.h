/* Declares the tables of `kprof jit`. */
#pragma once

#include "census/findings/waste.h"
#include "census/tables/code_tables.h"

/* The rows are struct code_event. For people, the view's context is a struct option_sets. */
extern const struct table code_event_table;

/* The one row of the JSON. */
struct jit_document {
    struct code_lists code;
    const struct waste *waste;
};

extern const struct table jit_table;
