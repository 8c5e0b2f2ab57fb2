/* Gives each term of a kernel's name a priority: how useful it is in a label. */
#pragma once

#include "names/terms.h"

/* From lowest to highest. Terms of higher priority get room in the label first. */
enum priority {
    PRIORITY_NEVER,
    PRIORITY_REPEATED_TYPE,
    PRIORITY_DEEP_CLASS,
    PRIORITY_SCOPE,
    PRIORITY_OTHER_EXTENTS,
    PRIORITY_SETTINGS,
    PRIORITY_OTHER_TYPE,
    PRIORITY_INNER_VALUE,
    PRIORITY_INNER_CLASS,
    PRIORITY_OTHER_OPERATION,
    PRIORITY_OTHER_CLASS,
    PRIORITY_VALUE,
    PRIORITY_SECOND_TYPE,
    PRIORITY_TILE,
    PRIORITY_FIRST_CLASS,
    PRIORITY_FIRST_TYPE,
    PRIORITY_SECOND_OPERATION,
    PRIORITY_OPERATION,
};

/* Sets priorities[i] to the enum priority of term i. */
void priority_assign(const struct terms *terms, unsigned char priorities[TERMS_MAX]);
