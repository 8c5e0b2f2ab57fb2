/* Sets the variables that the profiled program and its children see. Call these only from the
 * constructor, before the program has threads. */
#pragma once

#include "run/run.h"

/* Sets a variable, or removes it if `value` is NULL. */
void environment_put(const char *name, const char *value);
/* Lets child processes join `run`, and decides which process prints the closing line. */
void environment_share_run(struct run *run, int argc, char **argv);
/* Makes NVTX send its ranges to the preload, unless another tool has asked for them. */
void environment_become_nvtx_tool(void);
/* Makes Python start with our sitecustomize.py, which is in a folder beside the preload. */
void environment_add_python_hooks(void);
