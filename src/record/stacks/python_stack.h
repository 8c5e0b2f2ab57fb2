/* Records the Python stack of the current call. */
#pragma once

#include "trace/format.h"

struct python_stack {
    uintptr_t own;    /* this thread's PyThreadState, or 0 */
    uintptr_t waiter; /* that of a thread that waits for this one in backward(), or 0 */
    uint64_t digest;  /* 0 for an empty stack; it may also differ between equal stacks */
    uint64_t waiter_digest;
};

struct python_stack python_stack_find(bool with_waiter);
/* Gives a digest that takes longer, but stays the same when the same code is compiled again. */
uint64_t python_stack_content(const struct python_stack *stack);
/* Adds the stack below `parent`, and gives 0 when the tree is full. See python_frame_define for
 * `calls` and `folded`. */
trace_ref python_stack_define(const struct python_stack *stack, trace_ref parent, uint32_t calls,
                              bool *folded);
