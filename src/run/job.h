/* Identifies the job that this process belongs to, if a launcher started it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Writes a name that is the same on all ranks of the job. Returns false outside a job. `argv` is
 * the program's command line, or NULL. */
bool job_name(char *name, size_t size, char **argv);
/* Returns this process's rank, or -1. */
int job_rank(void);
