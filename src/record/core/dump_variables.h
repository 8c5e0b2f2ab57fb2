/* Sets the variables that make the driver write a GPU core dump, for --core. */
#pragma once

#include "run/run.h"

#define DUMP_ENABLE_VARIABLE "CUDA_ENABLE_COREDUMP_ON_EXCEPTION"
#define DUMP_FILE_VARIABLE "CUDA_COREDUMP_FILE"

struct dump_plan {
    const char *refusal; /* why dumps were wanted but not turned on, or NULL */
    const char *folder;  /* the run's */
    char *file;          /* our value of DUMP_FILE_VARIABLE, or NULL */
    char link[40];       /* stands for the folder in `file` if the driver cannot take its path */
};

/* Call this from the constructor, since the driver reads the variables when it starts. It first
 * removes those that the preload of a parent process set. */
void dump_variables_set(const struct run *run, bool is_wanted);
const struct dump_plan *dump_plan(void);

/* Returns why this process may not add a dump to the run's folder, or NULL. */
const char *dump_limit_reached(void);
