/* NVTX takes one consumer. We become it, and pass everything on to the tool that was there. */
#pragma once

#define NVTX_ENTRY_POINT "InitializeInjectionNvtx2"

/* What to give a library that asked `tool` for the entry point. */
void *nvtx_stand_before(void *tool);
