// Chooses the terms that make the best label of a given length.
#pragma once

#include "names/terms.h"

// Marks terms as shown, and may respell them. A term that is not shown leaves its place to its
// shown descendants. The result exceeds `limit` only where the kernel's name and its best term
// do so alone, and then nothing else is shown.
void fit_terms(struct terms *terms, size_t limit);
