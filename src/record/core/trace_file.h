/* Where this process's trace lies: in the run, or on the node until the process ends. */
#pragma once

#include "run/run.h"

/* Needs the lock. False, with a message, when there can be none. */
bool trace_file_open(const struct run *run, size_t cap);
/* At the very end. Safe in a signal handler. */
void trace_file_move_in(void);
