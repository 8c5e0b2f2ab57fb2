/* Finds the kernel that a handle stands for now. The driver reuses handles after an unload. */
#pragma once

#include "trace/format.h"

#include <stdbool.h>

enum handle_kind {
    DRIVER_HANDLE,   /* a CUfunction or CUkernel */
    REJECTED_HANDLE, /* from a failed launch, so it is not safe to ask the driver about it */
    RUNTIME_HANDLE,  /* a host stub or cudaKernel_t */
};

void record_function(const void *handle, const void *module, const char *name);
/* For handles that come with no names. `room` is the array's length, which may be too large. */
void record_functions(void *const *handles, unsigned room, const void *module, bool is_library);
void record_function_alias(const void *handle, const void *original);

/* These need the lock, and release it while they ask the driver. */

/* The name is valid until the lock is released. It is NULL when unknown. */
const char *kernel_name(const void *handle, enum handle_kind kind);
/* For a handle that the driver has accepted. `cukernel` is the same kernel's CUkernel, or NULL. */
trace_ref kernel_of(const void *handle, enum handle_kind kind, const void *cukernel);
