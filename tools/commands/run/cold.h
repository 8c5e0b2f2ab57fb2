/* --cold: compile caches in a temporary folder. The user's own caches are not touched. */
#pragma once

/* Sets the environment, and returns the malloc'd folder. */
char *cold_caches_begin(void);
/* Removes and frees it. */
void cold_caches_end(char *folder);
