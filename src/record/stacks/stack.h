/* The calling thread's whole context: its open ranges, then its stacks. Call without the lock. */
#pragma once

#include "trace/format.h"

/* `kinds` is a set of enum trace_stacks. */
trace_ref stack_context(unsigned kinds);

/* The malloc'd "module.function" of the Python code that makes the current call, or NULL. */
char *stack_maker(void);
