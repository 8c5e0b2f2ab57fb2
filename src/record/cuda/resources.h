/* Records each kernel's registers, local memory and shared memory, and the limits of its device.
 *
 * The driver is asked once for each kernel and device. Call these only after it has run the kernel
 * or put it into an executable graph: before that, a question could make it load the kernel. */
#pragma once

#include "trace/format.h"

#include <cuda.h>

/* `handle` is a CUfunction or a CUkernel. Needs the lock, and releases it to ask the driver. */
void resources_record(trace_ref kernel, const void *handle, int device);
/* For a graph node that runs in `context`, or in the current one if NULL. Call it without the
 * lock. */
void resources_record_node(trace_ref kernel, const CUDA_KERNEL_NODE_PARAMS_v2 *params,
                           CUcontext context);
