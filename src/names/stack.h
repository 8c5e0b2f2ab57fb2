// Runs code that needs more stack than the host's thread may have.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Calls job(argument) with at least `need` bytes of stack. False when out of memory.
bool stack_run(size_t need, void (*job)(void *), void *argument);
