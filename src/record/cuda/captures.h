/* Remembers the context (ranges and stack) in which each kernel node of a graph was captured. */
#pragma once

#include "record/cuda/graph_nodes.h"

/* Call these without the lock. */
void capture_remember(CUstream stream, trace_ref kernel, trace_ref context);
void record_graph_copied(CUgraph copy, CUgraph original);
void record_child_added(CUgraphNode node, CUgraph original);
void record_graph_destroying(CUgraph graph);

/* These need the lock. */
void captures_add_contexts(struct graph_listing *listing);

void captures_after_fork(void);
