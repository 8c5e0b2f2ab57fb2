/* The machine's frames behind the current call: addresses here, names in the command. */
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
/* Adds its frames below `parent`; 0 when the tree is full. Call it without the lock. */
trace_ref native_stack_define(const struct native_stack *stack, trace_ref parent);
