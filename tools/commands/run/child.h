/* Runs a program so that its signals and its end are as they would be with no command between. */
#pragma once

/* Returns the wait status, or -1 with errno when the program could not be started. */
int child_run(char **argv);
/* Ends this process as the child ended. Returns the exit code where that is how. */
int child_pass_on(int status);
