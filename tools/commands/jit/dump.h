/* Writes each NVRTC source to a file that is named after its kernel, for `kprof jit --dump`. */
#pragma once

#include "census/load/model.h"

/* Prints a message and returns false if the run has no sources or a file cannot be written. */
bool dump_sources(const struct census *census, const char *folder);
