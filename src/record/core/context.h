/* The context tree: the ranges, stacks and phase in which something happens. */
#pragma once

#include "record/core/state.h"

static inline bool context_is_paused(void)
{
    return LOAD(shared_state.detour) & DETOUR_PAUSED;
}

/* These need the lock. */

/* 0 for a new node once the tree has had its share of the trace. */
trace_ref context_node(struct trace_context node);
/* How much of that share is gone, from 0 to 1. */
double context_fullness(void);
/* Stands for what could not be kept below `parent`. */
trace_ref context_folded(trace_ref parent);
/* A graph's kernel: where it was captured, beneath where it was replayed. */
trace_ref context_joined(trace_ref replay, trace_ref capture);
/* The phase comes last, so that a new one leaves all open ranges as they are. */
trace_ref context_in_phase(trace_ref context);

/* NULL or "" ends the current phase and starts none. */
void record_phase(const char *name);
void record_pause(bool paused);
uint64_t record_pause_count(void);
