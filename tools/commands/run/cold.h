/* Implements `kprof run --cold`, which gives the program empty compile caches. They are in a
 * temporary folder, so the user's own caches are not touched. */
#pragma once

/* Creates the folder and points the caches' variables at it. Returns its malloc'd path. */
char *cold_caches_begin(void);
/* Removes the folder with its contents, and frees the path. */
void cold_caches_end(char *folder);
