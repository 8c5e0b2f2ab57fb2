/* Records the Python stack of the current call. */
#pragma once

#include "trace/format.h"

struct python_stack {
    uintptr_t own;    /* this thread's PyThreadState, or 0 */
    uintptr_t waiter; /* that of a thread that waits for this one in backward(), or 0 */
    uint64_t digest;  /* 0 for an empty stack */
};

struct python_stack python_stack_find(void);
/* Adds a python_stack below `parent`. Gives 0 when the tree is full. */
trace_ref python_stack_define(const void *python_stack, trace_ref parent);
