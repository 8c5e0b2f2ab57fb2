/* A little of all that the preload records. */
#pragma once

#include "support.h"

/* Starts the driver and loads the kernel "work", and a graph that runs "replayed" twice. */
void work_prepare(void);
/* For each further thread. */
void work_join(void);
/* Launches "work" once and replays the graph once, in ranges and with a wait. */
void work_step(void);
/* Loads a module, launches its one kernel and unloads it, all of which takes the preload's lock. */
void work_once(const char *kernel);

extern CUfunction work;
