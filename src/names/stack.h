/* Runs a function that may need more stack than a thread of the profiled program has. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Calls job(argument) with at least `need` bytes of stack. Returns false when out of memory. */
bool stack_run(size_t need, void (*job)(void *), void *argument);
