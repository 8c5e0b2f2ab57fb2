/* Does one step of work that uses each kind of call that the preload records. */
#include "work.h"

#include <nvtx3/nvToolsExt.h>

CUfunction work;
static CUcontext context;
static CUgraphExec exec;

void work_prepare(void)
{
    CUgraph graph;
    CUgraphNode node;
    context = use_device(0);
    work = load_function("work");
    CUDA_KERNEL_NODE_PARAMS params = {load_function("replayed"), 1, 1, 1, 32, 1, 1,
                                      .sharedMemBytes = 0};
    OK(cuGraphCreate(&graph, 0));
    for (int i = 0; i < 2; i++)
        OK(cuGraphAddKernelNode(&node, graph, NULL, 0, &params));
    OK(cuGraphInstantiate(&exec, graph, 0));
    OK(cuGraphDestroy(graph));
    /* NVTX starts at its first call, and not safely from several threads at once. */
    nvtxMarkA("prepared");
}

void work_join(void)
{
    OK(cuCtxSetCurrent(context));
}

void work_step(void)
{
    nvtxRangePushA("step");
    launch(work, 1);
    nvtxRangeId_t id = nvtxRangeStartA("replay");
    OK(cuGraphLaunch(exec, NULL));
    nvtxRangeEnd(id);
    OK(cuCtxSynchronize());
    nvtxRangePop();
}

void work_once(const char *kernel)
{
    CUmodule module;
    char *ptx = ptx_for(kernel);
    OK(cuModuleLoadData(&module, ptx));
    free(ptx);
    launch(function_in(module, kernel), 1);
    OK(cuModuleUnload(module));
}
