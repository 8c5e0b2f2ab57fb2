/* Records the compiles of torch.compile, Triton and XLA, and the operators in their kernels. */
#pragma once

#include "trace/format.h"

/* The Python package kprof_frameworks declares this struct too. Any pointer may be NULL. */
struct framework_compile {
    uint32_t compiler, cache, failed;
    uint64_t ns, tracing_ns;
    const char *name, *reason, *definition;
    const void *image;
    size_t image_size;
};

/* Call these without the lock. The compile has ended just now, on this thread. */
void record_framework_compile(const struct framework_compile *compile);
void record_fused(const char *symbol, const char *operators);
