/* Judges from its file whether a program that starts without kprof may use CUDA. */
#pragma once

#include <stdbool.h>

/* `search` is the program's own PATH, or NULL. A `launcher` may start what its arguments name. It
 * uses no heap. */
bool suspect_program(const char *path, char *const *argv, const char *search, bool is_launcher);
