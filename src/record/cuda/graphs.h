/* Tracks which kernels each executable graph runs, from its instantiation through its updates. */
#pragma once

#include "record/core/counters.h"

#include <cuda.h>

void record_graph_instantiated(CUgraphExec handle, CUgraph graph, unsigned long long flags);
/* With a `child` node, only the graph inside that node is replaced. */
void record_graph_updated(CUgraphExec handle, CUgraphNode child, CUgraph graph);
void record_graph_kernel_set(CUgraphExec handle, CUgraphNode node,
                             const CUDA_KERNEL_NODE_PARAMS_v2 *params);
void record_graph_node_enabled(CUgraphExec handle, CUgraphNode node, bool enabled);
/* For a graph that executable graphs may have been instantiated from. */
void record_graph_source_ending(CUgraph graph);
void record_graph_ending(CUgraphExec handle);

/* Gives -1 for a graph that we do not know. */
long graph_kernel_count(const void *handle);

/* Gives the counter for replays in the stream and context of `cell`. If it gives none, it has
 * counted this replay itself. Needs the lock. */
struct counter graph_replay(const void *handle, struct trace_cell cell,
                            const struct trace_last_launch *launch);
