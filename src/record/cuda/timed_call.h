/* A timed call, a load or a compile, between its hook's first and last step. */
#pragma once

#include "record/core/state.h"

struct timed_call {
    struct trace_event event;
    const void *caller;
    enum call_family family;
    uint32_t ticket;
    bool in_range;
};

struct timed_call timed_call_begin(enum call_family family, const char *range, const void *caller);
/* True when the call is this hook's to record: `event` then has all that needs no lock. */
bool timed_call_end(struct timed_call *call, int result);
/* Fills in the rest. Call it without the lock. */
struct trace_event timed_call_event(const struct timed_call *call);
