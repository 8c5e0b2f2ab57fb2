/* Runs kernels with known registers and memory, by each route on which kprof asks about them. */
#include "support.h"

static const char ptx[] = PTX(ENTRY_USING("heavy", "168", "744", "4096") ENTRY_USING(
    "light", "24", "0", "0") ENTRY_USING("unused", "40", "8", "16"));

static CUfunction function_from(const char *image, const char *name)
{
    CUmodule module;
    OK(cuModuleLoadData(&module, image));
    return function_in(module, name);
}

static CUfunction kernel_named(const char *name)
{
    CUlibrary library;
    CUkernel kernel;
    OK(cuLibraryLoadData(&library, ptx, NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel(&kernel, library, name));
    return (CUfunction)kernel;
}

/* given [NAME REGISTERS LOCAL-BYTES STATIC-BYTES BLOCK DYNAMIC-BYTES LAUNCHES]... */
static void given(void)
{
    use_device(0);
    for (char **row = arguments; *row; row += 7) {
        char *image;
        ASSERT(asprintf(&image, PTX(ENTRY_USING("%s", "%d", "%d", "%d")), row[0], number(row[1]),
                        number(row[2]), number(row[3])) > 0);
        CUfunction function = function_from(image, row[0]);
        free(image);
        for (int i = 0; i < number(row[6]); i++)
            OK(cuLaunchKernel(function, 1, 1, 1, number(row[4]), 1, 1, number(row[5]), NULL, NULL,
                              NULL));
    }
}

/* both_handles ROUNDS: each round has a new grid and stream, and so misses kprof's cache. */
static void both_handles(void)
{
    use_device(0);
    CUfunction heavy = function_from(ptx, "heavy");
    CUfunction light = kernel_named("light");
    OK(cuFuncSetAttribute(heavy, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 25));
    for (int round = 1; round <= number(arguments[0]); round++) {
        CUstream stream = new_stream();
        OK(cuLaunchKernel(heavy, round, 1, 1, 128, 1, 1, 0, stream, NULL, NULL));
        OK(cuLaunchKernel(light, round, 1, 1, 128, 1, 1, 0, stream, NULL, NULL));
        OK(cuStreamDestroy(stream));
    }
}

static void two_devices(void)
{
    use_device(1);
    CUstream on_second = new_stream();
    use_device(0);
    launch_on(on_second, kernel_named("heavy"), 1);
    CUfunction light = kernel_named("light");
    launch(light, 1);
    launch_on(on_second, light, 1);
}

static void without_current_context(void)
{
    use_device(1);
    CUstream stream = new_stream();
    CUfunction heavy = function_from(ptx, "heavy");
    CUfunction light = kernel_named("light");
    OK(cuCtxSetCurrent(NULL));
    launch_on(stream, heavy, 1);
    launch_on(stream, light, 1);
}

static CUgraph captured(CUstream stream, CUfunction function)
{
    CUgraph graph;
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch_on(stream, function, 1);
    OK(cuStreamEndCapture(stream, &graph));
    return graph;
}

/* in_graph update|set: "heavy" is instantiated, and "light" then takes its place. */
static void in_graph(void)
{
    use_device(0);
    CUstream stream = new_stream();
    CUgraph graph = captured(stream, kernel_named("heavy"));
    CUgraphExec exec;
    OK(cuGraphInstantiate(&exec, graph, 0));
    OK(cuGraphLaunch(exec, stream));

    if (strcmp(arguments[0], "update") == 0) {
        OK(cuGraphExecUpdate(exec, captured(stream, kernel_named("light")),
                             &(CUgraphExecUpdateResultInfo){0}));
    } else {
        CUgraphNode node;
        OK(cuGraphGetNodes(graph, &node, &(size_t){1}));
        /* The driver ignores `ctx` beside a CUfunction, so a program need not set it. */
        CUDA_KERNEL_NODE_PARAMS params = {function_from(ptx, "light"), 1, 1, 1, 32, 1, 1,
                                          .ctx = (CUcontext)8};
        OK(cuGraphExecKernelNodeSetParams(exec, node, &params));
    }
    OK(cuGraphLaunch(exec, stream));
}

static void graph_on_second_device(void)
{
    use_device(1);
    CUstream stream = new_stream();
    CUgraph graph = captured(stream, kernel_named("heavy"));
    CUcontext first = use_device(0);
    CUgraphExec exec;
    OK(cuGraphInstantiate(&exec, graph, 0));
    OK(cuGraphLaunch(exec, stream));
    CUcontext current;
    OK(cuCtxGetCurrent(&current));
    ASSERT(current == first);
}

/* Only "light" runs. "heavy" fails to launch, and "unused" stays in a graph that is never used. */
static void beside_a_capture(void)
{
    use_device(0);
    CUstream capturing = new_stream();
    CUgraph graph;
    OK(cuStreamBeginCapture(capturing, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch_on(capturing, kernel_named("unused"), 1);
    launch_on(new_stream(), kernel_named("light"), 1);
    OK(cuStreamEndCapture(capturing, &graph));
    OK(cuGraphDestroy(graph));
    EXPECT(cuLaunchKernel(kernel_named("heavy"), 1, 1, 1, 2048, 1, 1, 0, NULL, NULL, NULL),
           CUDA_ERROR_INVALID_VALUE);
}

/* The second module's kernel has the name and the handle of the first one's. */
static void reloaded(void)
{
    static const char *const images[] = {PTX(ENTRY_USING("work", "32", "0", "0")),
                                         PTX(ENTRY_USING("work", "64", "8", "0"))};
    use_device(0);
    for (size_t i = 0; i < COUNT_OF(images); i++) {
        CUmodule module;
        OK(cuModuleLoadData(&module, images[i]));
        launch(function_in(module, "work"), 1);
        OK(cuModuleUnload(module));
    }
}

MAIN(SCENARIO(given), SCENARIO(both_handles), SCENARIO(two_devices),
     SCENARIO(without_current_context), SCENARIO(in_graph), SCENARIO(graph_on_second_device),
     SCENARIO(beside_a_capture), SCENARIO(reloaded))
