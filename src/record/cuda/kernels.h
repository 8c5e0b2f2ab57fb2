/* From a handle, which the driver reuses, to the kernel that it stands for now. */
#pragma once

#include "trace/format.h"

#include <stdbool.h>

enum handle_kind {
    DRIVER_HANDLE,  /* a CUfunction or CUkernel */
    SUSPECT_HANDLE, /* one that the driver has refused: do not ask about it */
    RUNTIME_HANDLE, /* a host stub or cudaKernel_t */
};

void record_function(const void *handle, const void *module, const char *name);
/* For handles that come with no names. `room` may be more than the module has. */
void record_functions(void *const *handles, unsigned room, const void *module, bool is_library);
void record_function_alias(const void *handle, const void *original);

/* These need the lock, and let go of it while they ask the driver. */

/* Valid until the lock is released; NULL when unknown. */
const char *kernel_name(const void *handle, enum handle_kind kind);
/* For a handle that the driver has accepted. `twin`, if any, is another for the same kernel. */
trace_ref kernel_of(const void *handle, enum handle_kind kind, const void *twin);
