/* Most compiles share a long line of options, so a table refers to each set by a number. */
#pragma once

#include "query.h"

struct option_sets {
    struct index numbers;
    VECTOR(const struct build *) examples;
};

/* Both take NULL for a row that is no build, and give malloc'd text, empty for no options. */
char *options_text(const struct build *build);
char *option_sets_refer(struct option_sets *sets, const struct build *build);
/* Prints the legend, and frees. */
void option_sets_print(struct option_sets *sets, enum format format);
