/* A run: one folder, shared by a process, its children and the other ranks of its job. */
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
#define RUN_TEXT_MAX (PATH_MAX + 96)
#define RUN_HERALD_WANTED (-1)

struct run {
    uint64_t id;
    uint64_t start_id;  /* of the command that began it here; a job's ranks each have their own */
    pid_t herald;       /* who prints the closing line; 0 when no preload does */
    uint64_t asked_for; /* digest of KPROF_OUT, so that a child that sets its own starts anew */
    bool cold;          /* started with empty compile caches */
    char folder[PATH_MAX]; /* absolute, or empty when the working folder has no usable name */
};

/* Takes over the run of the parent process, if there is one. */
bool run_inherit(struct run *run);
/* Names a new run, with this process as its herald. Creates nothing. `argv` may be NULL. */
void run_start(struct run *run, char **argv);
/* The value of RUN_VARIABLE, for the environment of children. */
void run_describe(const struct run *run, char text[RUN_TEXT_MAX]);

/* `attempt` counts from 0, for as long as the name is taken. False when the path is too long. */
bool run_trace_path(const struct run *run, unsigned attempt, char path[PATH_MAX]);
/* Whether a file of that name was written by this run. */
bool run_owns(const struct run *run, const char *file_name);
/* Safe in a signal handler. */
bool run_has_trace(const struct run *run);

/* This process's rank in its job, or -1. */
int run_rank(void);
