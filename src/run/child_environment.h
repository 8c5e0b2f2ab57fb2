/* Reads and corrects the environment of a program that is about to start. It uses no heap. */
#pragma once

#include "run/program.h"

/* Returns the variable's value, or NULL. `variables` may be NULL. */
const char *child_variable(char *const *variables, const char *name);
bool child_has_preload(char *const *variables);

/* Returns an environment in which a program of this kind starts as it does without kprof. `room`
 * must have child_environment_size bytes. */
char *const *child_environment(enum program_kind kind, char *const *variables, void *room);
size_t child_environment_size(char *const *variables);
