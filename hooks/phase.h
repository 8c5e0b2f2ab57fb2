/* Chooses the phase: the program's own, or else `profiler` while it asks to be profiled. */
#pragma once

/* NULL or "" ends the program's phase. */
void phase_set_by_program(const char *name);
