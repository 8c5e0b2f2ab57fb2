/* Hooks the shared CUDA runtime. nsys ties a kernel to a range only if the range opens here. */
#include "launch.h"
#include "record/cuda/stubs.h"

#include <driver_types.h>

#define CONFIG_OF(grid, block, shared)                                              \
    {                                                                               \
        {(grid).x, (grid).y, (grid).z}, {(block).x, (block).y, (block).z}, (shared) \
    }

/* On x86-64 and AArch64 a dim3 comes in two registers, which pass through unchanged. */
#define DIM3(name) ((dim3){(uint32_t)name##_xy, (uint32_t)(name##_xy >> 32), name##_z})
#define launch_kernel_PARAMS                                                                    \
    const void *kernel, uint64_t grid_xy, uint32_t grid_z, uint64_t block_xy, uint32_t block_z, \
        void **args, size_t shared, CUstream stream
#define launch_kernel_ARGS kernel, grid_xy, grid_z, block_xy, block_z, args, shared, stream
LAUNCH_HANDLER(launch_kernel, kernel, stream, CONFIG_OF(DIM3(grid), DIM3(block), shared),
               .flags = LAUNCH_AT_RUNTIME)

#define launch_configured_PARAMS const cudaLaunchConfig_t *config, const void *kernel, void **args
#define launch_configured_ARGS config, kernel, args
static const cudaLaunchConfig_t none;
#define GIVEN (config ? config : &none)
LAUNCH_HANDLER(launch_configured, kernel, GIVEN->stream,
               CONFIG_OF(GIVEN->gridDim, GIVEN->blockDim, GIVEN->dynamicSmemBytes),
               .flags = LAUNCH_AT_RUNTIME)

#define launch_graph_PARAMS CUgraphExec graph, CUstream stream
#define launch_graph_ARGS graph, stream
LAUNCH_HANDLER(launch_graph, graph, stream, .flags = LAUNCH_GRAPH | LAUNCH_AT_RUNTIME)

#define register_function_PARAMS                                                                \
    void **binary, const char *stub, char *device_function, const char *name, int thread_limit, \
        uint3 *thread, uint3 *block, dim3 *block_size, dim3 *grid_size, int *warp_size
#define register_function_ARGS                                                               \
    binary, stub, device_function, name, thread_limit, thread, block, block_size, grid_size, \
        warp_size
BEFORE_CALL(register_function, record_stub(stub, name, binary))

#define unregister_binary_PARAMS void **binary
#define unregister_binary_ARGS binary
BEFORE_CALL(unregister_binary, record_stubs_gone(binary))

#define get_kernel_PARAMS void **kernel, const void *stub
#define get_kernel_ARGS kernel, stub
AFTER_SUCCESS(get_kernel, record_stub_alias(kernel ? *kernel : NULL, stub))

/* nvcc's stubs call cudaLaunchKernel in CUDA 12, and __cudaLaunchKernel in CUDA 13. */
HOT_STATE(cudaLaunchKernel)
HOT_STATE(__cudaLaunchKernel)
HOT_STATE(cudaLaunchKernelExC)
LAUNCH_EXPORT(cudaLaunchKernel, launch_kernel, 1)
LAUNCH_EXPORT(__cudaLaunchKernel, launch_kernel, 2)
LAUNCH_EXPORT(cudaLaunchKernelExC, launch_configured, 2)

#define RUNTIME_HOOK(symbol, handler, since) TOOLKIT_HOOK(symbol, handler, "libcudart")
RUNTIME_HOOKS(RUNTIME_HOOK)
