/* Lists the kernel nodes of a graph. Call these without the lock. */
#pragma once

#include "base/vector.h"
#include "trace/format.h"

#include <cuda.h>

/* A kernel node, or a child graph node followed by the `nested` nodes inside it. */
struct graph_node {
    CUgraphNode handle;
    bool is_kernel, disabled;
    uint32_t nested;
    struct trace_graph_entry runs;
};

struct graph_listing {
    VECTOR(struct graph_node) nodes;
    uint32_t flags; /* enum trace_graph_flag */
    bool is_loaded; /* the driver has loaded its kernels, to instantiate or update a graph */
};

/* Graphs that may update one another are listed in the same order. Contexts are left 0. */
void graph_list(struct graph_listing *listing, CUgraph graph, bool is_loaded);
struct trace_graph_entry graph_entry_of(const CUDA_KERNEL_NODE_PARAMS_v2 *params);
