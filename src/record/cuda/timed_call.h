/* Times a module load or a compile, and notes who called it. */
#pragma once

#include "record/core/state.h"

struct timed_call {
    struct trace_event event;
    const void *caller;
    enum call_family family;
    uint32_t calls_before;
    bool in_range;
    struct trace_thread_call *inside;
};

struct timed_call timed_call_begin(enum call_family family, const char *name, const char *range,
                                   const void *caller);
/* Returns true when this hook must record the call. */
bool timed_call_end(struct timed_call *call, int result);
/* Gives the event, with its caller and context. Call it without the lock. */
struct trace_event timed_call_event(const struct timed_call *call);
