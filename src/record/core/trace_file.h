/* Creates this process's trace file: in the run's folder, or on a local disk until exit. */
#pragma once

#include "run/run.h"

/* Needs the lock. Returns 0, or prints a message and returns an error for folder_error_text. */
int trace_file_open(const struct run *run, size_t cap);
/* Moves the trace from the local disk into the run's folder. It is safe in a signal handler. */
void trace_file_move_in(void);
