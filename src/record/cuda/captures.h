/* The context in which each kernel node of a graph was captured. */
#pragma once

#include "trace/format.h"

#include <cuda.h>
#include <stdbool.h>

/* Call these without the lock. */
void capture_remember(CUstream stream, trace_ref kernel, trace_ref context);
void record_graph_copied(CUgraph copy, CUgraph original);
void record_child_added(CUgraphNode node, CUgraph original);
void record_graph_destroying(CUgraph graph);

/* These need the lock. */
trace_ref capture_context(CUgraphNode node, trace_ref kernel);
bool captures_have_contexts(void);
void captures_forget(void);
