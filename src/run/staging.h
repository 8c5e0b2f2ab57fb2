/* Stages traces on the local disk when the run's folder is on a network file system.
 *
 * A store into a file that is mapped over the network can stall or crash the profiled program. So
 * the live trace is written on the node, and the run's folder holds a link to it until it is
 * moved. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Chooses and creates this user's staging folder on the node. Returns false if the trace is to be
 * written directly in the run's folder. */
bool staging_choose(const char *run_folder, char folder[PATH_MAX]);

/* The functions below are safe in a signal handler, but are not thread-safe. */

/* Moves `staged` to `target`, which is either a link to it or does not exist. Returns 0 or an
 * errno. After a failure the staged file is still there. */
int staging_move(const char *staged, const char *target);

/* How many staged traces were moved, are still being written, are on other nodes, or failed. */
struct collected {
    unsigned moved, running, elsewhere, failed;
    int error; /* the errno of the last failure */
};

/* Moves into the run each trace that is staged on this node and whose process has ended. */
struct collected staging_collect(const char *run_folder);
