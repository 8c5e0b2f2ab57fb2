/* Executable graphs: what a replay of each runs, as instantiated and updated since. */
#pragma once

#include "record/core/counters.h"

#include <cuda.h>

void record_graph_instantiated(CUgraphExec exec, CUgraph graph, unsigned long long flags);
/* With a `child` node, only the graph inside that node is replaced. */
void record_graph_updated(CUgraphExec exec, CUgraphNode child, CUgraph graph);
void record_graph_kernel_set(CUgraphExec exec, CUgraphNode node,
                             const CUDA_KERNEL_NODE_PARAMS_v2 *params);
void record_graph_node_enabled(CUgraphExec exec, CUgraphNode node, bool enabled);
void record_graph_ending(CUgraphExec exec);

/* -1 when unknown. */
long graph_kernel_count(const void *exec);

/* The counter for replays in the place and context of `cell`. Where it gives none, it has counted
 * this replay itself. Needs the lock. */
struct counter graph_replay(const void *exec, struct trace_cell cell);
