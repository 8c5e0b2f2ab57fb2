/* Lists the kernel nodes of a graph. Call these without the lock. */
#pragma once

#include "base/vector.h"
#include "trace/format.h"

#include <cuda.h>

struct node_kernel {
    trace_ref kernel, config, context;
};

/* A kernel node that stands for `further` equal ones too, or a child graph node that is followed by
 * the `further` nodes inside it. */
struct graph_node {
    CUgraphNode handle;
    struct node_kernel runs;
    uint32_t further : 30, is_kernel : 1, disabled : 1;
};

struct graph_listing {
    VECTOR(struct graph_node) nodes;
    uint32_t flags; /* enum trace_graph_flag */
    bool is_loaded; /* the driver has loaded its kernels, to instantiate or update a graph */
};

/* The node that runs last comes first. Graphs that may update one another are listed in the same
 * order. Contexts are left 0. */
void graph_list(struct graph_listing *listing, CUgraph graph, bool is_loaded);
/* Leaves only the first enabled node for each different kernel, launch configuration and context.
 */
void graph_merge_nodes(struct graph_listing *listing);
struct node_kernel graph_entry_of(const CUDA_KERNEL_NODE_PARAMS_v2 *params);
/* Says how many nodes the program's executable graphs have now. Needs the lock. */
void graph_set_live_nodes(size_t count);
