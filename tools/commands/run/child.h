/* Runs the profiled program as a child, and makes signals and the exit status behave as if it had
 * been started directly. */
#pragma once

#include <sys/types.h>

/* Runs the program and forwards signals to it until it ends. Returns its wait status, or -1 with
 * errno set if it could not be started. */
int child_run(char **argv, pid_t *pid);
/* If a signal killed the child, kills this process with it. Otherwise returns the exit code. */
int child_exit_code(int status);
