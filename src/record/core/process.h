/* This process's part in a run: its settings, its trace's start and end, and fork. */
#pragma once

#include "record/core/state.h"
#include "run/settings.h"

#include <stdint.h>

long process_setting(enum setting_id id);
bool process_records_ranges(void);
/* Only such a process speaks of bad settings, which its children share. */
bool process_began_run(void);

/* From the constructor. Hooks may have been called before it. */
void process_begin(int argc, char **argv);
/* Instead of that, in a process that only opened us as an NVTX tool: records nothing. */
void process_disable(void);
/* From the destructor. Recording goes on after it. */
void process_end(void);
/* That, and what comes last of all. Safe in a signal handler. */
void process_leave(int status);

/* Opens the trace at the first use of CUDA. False when there is none to write to. */
bool process_record(void);
/* False when recording is turned off or has failed to start. Opens nothing. */
bool process_can_record(void);

/* Starts over if this is a forked child that has not yet done so. */
void process_notice_fork(void);

static inline uint32_t process_generation(void)
{
    return shared_state.generation;
}

uint64_t clock_now_ns(void);
uint64_t clock_steady_ns(void);
