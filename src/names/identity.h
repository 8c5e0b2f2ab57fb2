// What stays of a kernel's symbol from one build to the next.
#pragma once

#include "base/span.h"

// The whole name without nvcc's hashes and without the version and architecture tags of Thrust, CUB
// and libcu++. For comparing only. Returns a malloc'd string, or NULL when out of memory.
char *names_identity(const char *symbol);

// The source file that nvcc wrote into an anonymous namespace, which tells namesakes apart; or an
// empty span.
struct span names_home_file(const char *symbol);
