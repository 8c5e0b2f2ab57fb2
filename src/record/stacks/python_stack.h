/* The Python frames behind the current call. */
#pragma once

#include "trace/format.h"

struct python_stack {
    uintptr_t own, waiter; /* thread states; 0 for none */
    uint64_t digest;       /* 0 for an empty stack */
};

struct python_stack python_stack_find(void);
/* Adds its frames below `parent`; 0 when the tree is full. Needs the lock. */
trace_ref python_stack_define(const struct python_stack *stack, trace_ref parent);
