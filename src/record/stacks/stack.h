/* Finds the calling thread's whole context: its open ranges, its stacks and its library call. */
#pragma once

#include "trace/format.h"

void stack_start(void);
/* `kinds` is a set of enum trace_stacks. Call this and the next two without the lock. */
trace_ref stack_context(unsigned kinds);
/* Under --frameworks: the context to which the backward pass of the running operator will go. */
trace_ref stack_forward_site(void);
/* The Python stack alone, whatever --stacks says. It is 0 outside Python, and for a new stack once
 * the context tree is half full: the rest of the tree is for what the user asked for. */
trace_ref stack_python(void);
/* Gives the malloc'd "module.function" of the Python code that makes the current call, or NULL. */
char *stack_python_caller(void);
