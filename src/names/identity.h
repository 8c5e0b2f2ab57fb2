/* Identifies a kernel across builds, although its symbol changes from one build to the next. */
#pragma once

#include "base/span.h"

/* Returns the whole name without nvcc's hashes, and without the version and architecture tags of
 * Thrust, CUB and libcu++. Use it only to compare. It is malloc'd, or NULL when out of memory. */
char *names_identity(const char *symbol);

/* Returns the source file that nvcc wrote into the name of an anonymous namespace, or an empty
 * span. It tells apart kernels of the same name in different files. */
struct span names_source_file(const char *symbol);
