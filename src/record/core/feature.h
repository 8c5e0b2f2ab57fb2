/* Declares the table through which the core calls features. The rows are in ../features.c. */
#pragma once

#include "base/compiler.h"

#include <stdint.h>

/* Any of the functions may be NULL. The core calls them in the order of the rows. */
struct feature {
    const char *name; /* NULL ends the table */
    /* Runs with the lock held when a trace opens, which happens again in a forked child. */
    void (*start)(void);
    /* Runs when a process that has a trace exits, perhaps twice and perhaps in a signal handler.
     * Later exit handlers may still call CUDA, so recording must keep working. */
    void (*stop)(void);
    /* Runs in a forked child, to drop what refers to the parent's trace. It must not call malloc
     * or free, whose lock another thread of the parent may have held. */
    void (*after_fork)(void);
    /* Runs without the lock before the first CUDA call of each second is counted, and now and then
     * in between. Several threads may run it at once. */
    void (*on_timer)(uint64_t now_ns);
};

extern HIDDEN const struct feature features[];
