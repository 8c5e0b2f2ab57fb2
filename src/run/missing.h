/* Leaves and reads markers of processes that have no trace in their run. A marker is an empty file
 * whose name says it all, so it needs no descriptor and no disk space. */
#pragma once

#include "run/run.h"

/* Any other reason is the error that kept the process from writing its trace. */
enum {
    MISSING_NO_PRELOAD = 1000,
    MISSING_NO_RUN, /* it lost RUN_VARIABLE, and so began a run of its own */
};

struct missing_process {
    int reason;
    char command[NAME_MAX + 1];
};

/* Uses no heap. If the run's folder cannot be written and `may_wait` is set, the marker waits in
 * /tmp for missing_collect. */
void missing_leave(const struct run *run, int reason, char *const *argv, bool may_wait);
/* Moves the markers that wait in /tmp into the run. Safe in a signal handler. */
void missing_collect(const struct run *run);
/* Returns false unless the file is a marker of that run. */
bool missing_parse(const char *file_name, uint64_t run_id, struct missing_process *process);
