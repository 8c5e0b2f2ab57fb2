// Ends a workload with a message when a CUDA call fails.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

#define CHECK(call) expect((call) == cudaSuccess, #call, __LINE__)
#define REFUSED(call) (expect((call) != cudaSuccess, "refusal of " #call, __LINE__), forget_error())

inline void expect(bool held, const char *what, int line)
{
    if (held)
        return;
    std::fprintf(stderr, "line %d: %s failed: %s\n", line, what,
                 cudaGetErrorString(cudaGetLastError()));
    std::exit(1);
}

inline void forget_error()
{
    (void)cudaGetLastError();
}
