/* Manages the recorder over the life of the process: settings, opening the trace, fork and exit. */
#pragma once

#include "record/core/clock.h"
#include "record/core/state.h"
#include "run/run.h"
#include "run/settings.h"

long process_setting(enum setting_id id);
bool process_records_ranges(void);
/* Only the process that began the run reports bad settings, since its children have them too. */
bool process_began_run(void);
/* The run that children are expected to join, or NULL. */
const struct run *process_shared_run(void);
/* When the recorder started in this process, or when the process was forked. */
struct moment process_started(void);

/* The constructor calls this. Hooks may have been called before it. */
void process_begin(int argc, char **argv);
/* It calls this instead when only NVTX has loaded the library. Nothing is then recorded. */
void process_disable(void);
/* The destructor calls this. Recording continues after it. */
void process_end(void);
/* The very last step: it also moves the trace into the run. It is safe in a signal handler. */
void process_leave(int status);

/* The program has set this variable, which may change its rank. "NAME=VALUE" also works. */
void process_set_variable(const char *name);

/* Opens the trace at the first use of CUDA. Returns false when there is no trace to write to. */
bool process_record(void);
/* Returns false when recording is turned off or has failed to start. It opens nothing. */
bool process_can_record(void);
