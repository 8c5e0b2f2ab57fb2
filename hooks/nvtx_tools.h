/* Finds the tool that NVTX would have used if NVTX_INJECTION64_PATH did not name kprof. */
#pragma once

/* The numbers are those of NvtxInjectionInitializerKind. */
enum nvtx_part {
    NVTX_CORE = 1,
    NVTX_EXTENSION
};

/* Returns the tool's entry point, or NULL. `inside` is an address in the copy of NVTX that asks. */
void *nvtx_displaced_tool(enum nvtx_part part, const void *inside);
