/* Keeps in the trace how much memory the process holds on each device, and who allocated it. */
#pragma once

#include "record/core/state.h"

/* A call that asks for memory. */
struct allocation_call {
    const char *name;
    const void *caller;
    struct trace_site site;
    enum trace_allocation_kind kind;
    int device; /* -1 if it is unknown */
    uint64_t bytes;
};

/* Call these without the lock. The first returns the holder, or 0 if the trace is full. */
trace_ref ledger_add(const struct allocation_call *call);
void ledger_add_failure(const struct allocation_call *call);
/* Needs the lock. */
void ledger_remove(trace_ref holder, uint64_t bytes);

void ledger_on_timer(uint64_t now_ns);
void ledger_after_fork(void);
