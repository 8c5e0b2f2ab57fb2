/* Keeps in the trace which CUDA call each thread is in, so that a hang can be told from outside. */
#pragma once

#include "record/core/state.h"

/* Call these without the lock. */

/* Where the calling thread is now. Its Python stack is taken even without --stacks. */
struct trace_site site_now(void);

static inline struct trace_site site_without_stack(void)
{
    return (struct trace_site){LOAD(this_thread.context), 0};
}

/* `name` must never be freed. The result is for thread_call_leave, and may be NULL. */
struct trace_thread_call *thread_call_enter(const char *name, struct trace_site site,
                                            uint64_t ticks);

ALWAYS_INLINE void thread_call_leave(struct trace_thread_call *record, uint64_t ticks)
{
    if (likely(record)) {
        STORE(record->is_inside, false);
        STORE_RELEASE(record->ticks, ticks);
    }
}

/* A call that may wait, but that says nothing once it has returned, such as an unload at exit. The
 * call before it then stays the thread's last. */
struct side_call {
    struct trace_thread_call *record, before;
};

struct side_call side_call_enter(const char *name);
void side_call_leave(const struct side_call *call);

void thread_calls_after_fork(void);
