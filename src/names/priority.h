/* Gives each term of a kernel's name a priority: how useful it is in a label. */
#pragma once

#include "names/terms.h"

/* Sets the `priority` and the `depth` of each term. */
void priority_assign(struct terms *terms);
