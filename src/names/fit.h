/* Chooses which terms of a kernel's name to show in a label of limited length. */
#pragma once

#include "names/terms.h"

/* Marks terms as shown, and may shorten their spelling. When a term is hidden, its shown
 * descendants take its place. The result exceeds `limit` only if the kernel's name and its best
 * term alone exceed it, and then nothing else is shown. */
void fit_terms(struct terms *terms, size_t limit);
