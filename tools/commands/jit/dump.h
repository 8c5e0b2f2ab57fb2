/* kprof jit --dump: each NVRTC source as a file named after its kernel. */
#pragma once

#include "census/census.h"

/* False, with a message, when the run has no sources or a file cannot be written. */
bool dump_sources(const struct census *census, const char *folder);
