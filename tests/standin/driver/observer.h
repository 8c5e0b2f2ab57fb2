/* The private way by which the stand-in CUPTI watches the stand-in driver, as the real one does
 * through cuGetExportTable. */
#pragma once

#include <cuda.h>

#define OBSERVER_TABLE_ID "standin-observer"

struct observed_kernel {
    const char *name;
    const CUDA_KERNEL_NODE_PARAMS_v2 *params;
    CUcontext context;
    unsigned device, stream;
};

/* A side's type is 0 if it is pageable memory. */
struct observed_memcpy {
    CUmemorytype from, to;
    size_t bytes;
};

struct observer {
    /* Around the launching function that the program called. */
    void (*enter)(const char *function);
    void (*leave)(const char *function);
    void (*kernel)(const struct observed_kernel *kernel);
    void (*context_ending)(CUcontext context);
    void (*copied)(struct observed_memcpy copy);
};
