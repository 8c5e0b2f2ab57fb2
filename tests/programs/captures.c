/* Graphs whose kernels were captured in ranges, and on lines, of their own. */
#include "support.h"

#include <nvtx3/nvToolsExt.h>

static CUstream stream;
static CUfunction work;

static CUgraph capture(const char *name)
{
    CUgraph graph;
    if (!stream) {
        use_device(0);
        stream = new_stream();
        work = load_function("work");
    }
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    if (name)
        nvtxRangePushA(name);
    OK(cuLaunchKernel(work, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL)); /* once */
    if (name)
        nvtxRangePushA("inner");
    for (int i = 0; i < 2; i++)
        OK(cuLaunchKernel(work, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL)); /* twice */
    for (int i = 0; name && i < 2; i++)
        nvtxRangePop();
    OK(cuStreamEndCapture(stream, &graph));
    return graph;
}

static CUgraphExec instantiate(CUgraph graph)
{
    CUgraphExec exec;
    OK(cuGraphInstantiate(&exec, graph, 0));
    return exec;
}

static void replay(CUgraphExec exec, const char *name, int times)
{
    for (int i = 0; i < times; i++) {
        nvtxRangePushA(name);
        OK(cuGraphLaunch(exec, stream)); /* replay */
        nvtxRangePop();
    }
}

static void plain(void)
{
    CUgraph graph = capture("model");
    CUgraphExec exec = instantiate(graph);
    OK(cuGraphDestroy(graph));
    replay(exec, "train", 10);
    replay(exec, "test", 1);
}

static void cloned(void)
{
    CUgraph clone, graph = capture("model");
    OK(cuGraphClone(&clone, graph));
    OK(cuGraphDestroy(graph));
    replay(instantiate(clone), "train", 10);
}

static void children(void)
{
    CUgraph parent;
    CUgraphNode first, second;
    CUgraph encoder = capture("encoder"), decoder = capture("decoder");
    OK(cuGraphCreate(&parent, 0));
    OK(cuGraphAddChildGraphNode(&first, parent, NULL, 0, encoder));
    OK(cuGraphAddChildGraphNode(&second, parent, &first, 1, decoder));
    OK(cuGraphDestroy(encoder));
    CUgraphExec exec = instantiate(parent);
    replay(exec, "train", 10);
    OK(cuGraphExecChildGraphNodeSetParams(exec, second, capture("other")));
    replay(exec, "test", 1);
}

static void updated(void)
{
    CUgraphExecUpdateResultInfo info;
    CUgraphExec exec = instantiate(capture("old"));
    replay(exec, "train", 10);
    OK(cuGraphExecUpdate(exec, capture("new"), &info));
    replay(exec, "train", 1);
}

/* The driver gives the nodes of a destroyed graph out again. */
static void reused_nodes(void)
{
    CUgraph graph;
    CUgraphNode node;
    OK(cuGraphDestroy(capture("gone")));
    replay(instantiate(capture(NULL)), "captured", 1);
    OK(cuGraphDestroy(capture("gone")));
    OK(cuGraphCreate(&graph, 0));
    CUDA_KERNEL_NODE_PARAMS params = {work, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL, NULL};
    OK(cuGraphAddKernelNode(&node, graph, NULL, 0, &params));
    replay(instantiate(graph), "built", 1);
}

MAIN(SCENARIO(plain), SCENARIO(cloned), SCENARIO(children), SCENARIO(updated),
     SCENARIO(reused_nodes))
