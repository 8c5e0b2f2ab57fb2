/* A store into a file that is mapped from another machine can stall or fault the program. So there
 * a live trace lies on the node, and the run holds a link to it until it is moved in. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* This user's folder on the node, which it makes. False when the trace goes straight to the run. */
bool staging_choose(const char *run_folder, char folder[PATH_MAX]);

/* These two are safe in a signal handler, but not for two threads at once. */

/* `target` is the link to `staged`, or not there. Returns 0 or an errno; then nothing is lost. */
int staging_move(const char *staged, const char *target);

struct collected {
    unsigned moved, running, elsewhere, failed;
    int error; /* of the last that failed */
};

/* Moves in the traces on this node whose processes are gone. */
struct collected staging_collect(const char *run_folder);
