/* Builds the context tree, whose paths are the ranges, stacks and phase in which calls happen. */
#pragma once

#include "record/core/state.h"

static inline bool context_is_paused(void)
{
    return slow_path_reasons() & SLOW_PAUSED || this_thread.is_own_call;
}

/* These need the lock. */

/* Finds or adds a node. Gives 0 for a new node once the tree has used its share of the trace. */
trace_ref context_node(struct trace_context node);
/* Finds or adds the name of such a node. Gives 0 for a new name once the tree is full. */
trace_ref context_string(const char *text, size_t length);
/* The same for a name that the program chose. See name_fold. */
trace_ref context_name(const char *text, uint32_t kind, bool *is_settled);
/* How much of that share is used, from 0 to 1. */
double context_fullness(void);
/* Gives the node that stands for all children of `parent` that had no room. */
trace_ref context_folded(trace_ref parent);
/* Gives the context of a graph's kernel: that of its capture, below that of the replay. */
trace_ref context_joined(trace_ref replay, trace_ref capture);
/* Adds the phase. It comes last, so that a new phase leaves all open ranges as they are. */
trace_ref context_in_phase(trace_ref context);

void context_after_fork(void);

/* Call these without the lock. NULL or "" ends the current phase and starts none. */
void record_phase(const char *name);
void record_pause(bool paused);
uint64_t record_pause_count(void);
