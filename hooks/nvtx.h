/* Makes kprof the one tool that NVTX calls, in front of the tool that was there. */
#pragma once

#include <stdint.h>

#define NVTX_ENTRY_POINT "InitializeInjectionNvtx2"
#define NVTX_EXTENSION_ENTRY_POINT "InitializeInjectionNvtxExtension"

/* Returns the entry point to use in place of the other tool's. */
void *nvtx_intercept(void *tool);
void *nvtx_intercept_extension(void *tool);

/* Returns an id for a range that no other tool has given one. */
uint64_t nvtx_new_id(void);
