/* Hooks the driver's launch functions, where every launch is counted. */
#include "launch.h"

#define launch_cooperative_PARAMS                                                             \
    CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, \
        unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, void **params
#define launch_cooperative_ARGS \
    function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream, params
LAUNCH_HANDLER(launch_cooperative, function, stream,
               .config = {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared})

#define launch_kernel_PARAMS launch_cooperative_PARAMS, void **extra
#define launch_kernel_ARGS launch_cooperative_ARGS, extra
LAUNCH_HANDLER(launch_kernel, function, stream,
               .config = {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared})

/* CUlaunchConfig and CUDA_LAUNCH_PARAMS name these alike. */
#define CONFIG_IN(config)                                                    \
    {                                                                        \
        {(config)->gridDimX, (config)->gridDimY, (config)->gridDimZ},        \
            {(config)->blockDimX, (config)->blockDimY, (config)->blockDimZ}, \
            (config)->sharedMemBytes                                         \
    }

#define launch_configured_PARAMS \
    const CUlaunchConfig *config, CUfunction function, void **params, void **extra
#define launch_configured_ARGS config, function, params, extra
static const CUlaunchConfig none;
#define GIVEN (config ? config : &none)
LAUNCH_HANDLER(launch_configured, function, GIVEN->hStream, .config = CONFIG_IN(GIVEN))

#define launch_graph_PARAMS CUgraphExec graph, CUstream stream
#define launch_graph_ARGS graph, stream
LAUNCH_HANDLER(launch_graph, graph, stream, .flags = LAUNCH_GRAPH)

#define launch_multi_device_PARAMS CUDA_LAUNCH_PARAMS *list, unsigned count, unsigned flags
#define launch_multi_device_ARGS list, count, flags
HANDLER(launch_multi_device)
{
    struct launch first = {.handle = list && count ? list->function : NULL,
                           .stream = CU_STREAM_LEGACY,
                           .flags = LAUNCH_MULTI_DEVICE};
    struct launch_call running = launch_begin(&first, call.name);
    int result = FORWARD(launch_multi_device);
    if (result != CUDA_SUCCESS || !list)
        return launch_end(running, &first, result);

    thread_call_leave(running.inside, ticks_now());
    if (running.in_range)
        annotate_close(FAMILY_LAUNCH);
    if (call_is_innermost(FAMILY_LAUNCH, running.calls_before))
        for (const CUDA_LAUNCH_PARAMS *one = list; one < list + count; one++)
            launch_count(&(struct launch){one->function, stream_resolved(one->hStream, false),
                                          .config = CONFIG_IN(one)},
                         result);
    return result;
}

#define launch_one_block_PARAMS CUfunction function
#define launch_one_block_ARGS function
LAUNCH_HANDLER(launch_one_block, function, .config.grid = {1, 1, 1})

#define launch_grid_PARAMS CUfunction function, int width, int height
#define launch_grid_ARGS function, width, height
LAUNCH_HANDLER(launch_grid, function, .config.grid = {width, height, 1})

#define launch_grid_async_PARAMS launch_grid_PARAMS, CUstream stream
#define launch_grid_async_ARGS launch_grid_ARGS, stream
LAUNCH_HANDLER(launch_grid_async, function, stream, .config.grid = {width, height, 1})

__asm__(".pushsection kprof_launch_code, \"ax\"\n.p2align 12\n.popsection\n"
        ".pushsection kprof_hot_data, \"aw\"\n.p2align 12\n.popsection");
LAUNCH_THUNK(cuLaunchKernel, launch_kernel)
LAUNCH_THUNK(cuLaunchKernelEx, launch_configured)

DRIVER_LAUNCH_HOOKS(DRIVER_HOOK)
