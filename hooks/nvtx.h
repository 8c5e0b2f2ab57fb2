/* NVTX takes one consumer. We become it, and pass everything on to the tool that was there. */
#pragma once

#include <stdint.h>

#define NVTX_ENTRY_POINT "InitializeInjectionNvtx2"
#define NVTX_EXTENSION_ENTRY_POINT "InitializeInjectionNvtxExtension"

/* What to give a library that asked `tool` for the entry point. */
void *nvtx_stand_before(void *tool);
void *nvtx_stand_before_extension(void *tool);

/* For a range that no tool has given an id. */
uint64_t nvtx_new_id(void);
