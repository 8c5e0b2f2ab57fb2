// Ranks terms by how much they tell a reader.
#pragma once

#include "names/terms.h"

// The order in which terms get room.
enum rank {
    RANK_NEVER,
    RANK_REPEATED_TYPE,
    RANK_DEEP_CLASS,
    RANK_SCOPE,
    RANK_OTHER_SHAPE,
    RANK_SETTINGS,
    RANK_OTHER_TYPE,
    RANK_INNER_VALUE,
    RANK_INNER_CLASS,
    RANK_OTHER_OPERATION,
    RANK_OTHER_CLASS,
    RANK_VALUE,
    RANK_SECOND_TYPE,
    RANK_TILE,
    RANK_FIRST_CLASS,
    RANK_FIRST_TYPE,
    RANK_SECOND_OPERATION,
    RANK_OPERATION,
};

// Sets ranks[i] to the enum rank of each term.
void rank_terms(const struct terms *terms, unsigned char ranks[TERMS_MAX]);
