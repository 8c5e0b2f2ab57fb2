/* Finds the traces to watch: those of a run that may not have started, or of the newest run. */
#pragma once

#include "census/load/inputs.h"

struct follower {
    const char *asked;
    char *run; /* NULL until it has a trace */
};

/* NULL is the usual folder. Ends the program if no trace can ever appear there. */
struct follower follower_start(const char *asked);
/* The run's traces as of now; none while it has not started, or after it was deleted. */
path_list follower_list(struct follower *follower);
/* In a folder of runs, goes on to a newer one. True when there was one. */
bool follower_move_on(struct follower *follower);
