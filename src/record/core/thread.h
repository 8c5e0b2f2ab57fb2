/* Describes the calling thread, and runs clean-up functions when it exits. */
#pragma once

#include "trace/format.h"

struct thread_cleanup {
    void (*run)(void); /* NULL while it is not registered */
    struct thread_cleanup *next;
};

/* `cleanup` is a THREAD_LOCAL variable of the caller. Registering it twice has no effect. */
void thread_at_exit(struct thread_cleanup *cleanup, void (*run)(void));
/* Gives the thread's id and name. Needs the lock. */
struct trace_thread thread_describe(void);
