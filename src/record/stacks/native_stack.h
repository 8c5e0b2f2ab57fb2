/* Records the C and C++ stack of the current call as addresses. The report finds their names. */
#pragma once

#include "trace/format.h"

#include <stddef.h>

enum {
    NATIVE_DEEPEST = 192
};

struct native_stack {
    void *addresses[NATIVE_DEEPEST]; /* innermost first */
    size_t depth;
    uint64_t digest;
};

void native_stack_find(struct native_stack *stack);
/* Adds the stack below `parent`. Gives 0 when the tree is full. Call it without the lock. */
trace_ref native_stack_define(const struct native_stack *stack, trace_ref parent);
