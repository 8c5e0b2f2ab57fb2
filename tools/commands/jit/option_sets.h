/* Numbers the sets of compiler options, so that a table need not repeat their long lines. */
#pragma once

#include "census/tables/table.h"

struct option_sets {
    struct index numbers;
    VECTOR(const struct build *) examples;
};

/* Both return malloc'd text, which is empty if `build` is NULL or has no options. */
char *options_text(const struct build *build);
char *option_sets_refer(struct option_sets *sets, const struct build *build);
/* Prints what each number stands for, and frees the sets. */
void option_sets_print(struct option_sets *sets, enum format format);
