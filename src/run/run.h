/* Names runs and their trace files. A run is one folder, which a process shares with its children
 * and with the other ranks of its job. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define RUN_VARIABLE "KPROF_RUN"
#define NVTX_TOOL_VARIABLE "NVTX_INJECTION64_PATH"
#define PRELOAD_NAME "libkprof.so"
#define RUN_PARENT_FOLDER "kprof-out"
#define RUN_CLOSING_LINE "trace in %s (see `kprof report`)"
#define RUN_FAULT_LINE "a kernel faulted with %s; trace in %s (see `kprof why`)"
#define RUN_COMMAND_MAX 400
#define RUN_TEXT_MAX (PATH_MAX + 2 * RUN_COMMAND_MAX + 96)
#define RUN_CHILD_PRINTS (-1) /* a printer_pid: the next program that starts is the printer */

struct run {
    uint64_t id;
    uint64_t start_id;   /* identifies the command that started it; differs between ranks */
    pid_t printer_pid;   /* the process that prints RUN_CLOSING_LINE; 0 if no preload does */
    uint64_t out_digest; /* of KPROF_OUT; a child that changes the variable starts a new run */
    bool cold;           /* it started with empty compile caches */
    char command[RUN_COMMAND_MAX]; /* the command that started the run, perhaps cut; or empty */
    char folder[PATH_MAX];         /* absolute; empty if the working folder's path is unusable */
};

/* True for the path of a library that must come after the preload in LD_PRELOAD. */
bool is_hooked_library(const char *path);

/* Reads the parent process's run from the environment. Returns false if there is none to join. */
bool run_inherit(struct run *run);
/* Names a new run, but creates no file. `argv` is the program's command line, or NULL. */
void run_start(struct run *run, char **argv);
/* Writes the value of RUN_VARIABLE, which children read with run_inherit. */
void run_describe(const struct run *run, char text[RUN_TEXT_MAX]);

/* Writes the path of this process's trace. Start with `attempt` 0, and increase it while the file
 * exists. Returns false if the path is too long. */
bool run_trace_path(const struct run *run, unsigned attempt, char path[PATH_MAX]);
/* True if this run wrote the file of that name. */
bool run_owns(const struct run *run, const char *file_name);
/* True if any process of the run has written a trace. Safe in a signal handler. */
bool run_has_trace(const struct run *run);
/* The error code of a fault in any of those traces, or 0. Safe in a signal handler. */
int run_fault(const struct run *run);
