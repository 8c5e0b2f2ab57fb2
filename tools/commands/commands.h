/* Lists the subcommands. Each takes its own name as argv[0]. */
#pragma once

#include "base/complain.h"

/* A shell exits with these when it cannot start a program. */
enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127
};

/* X(name, summary) */
#define COMMANDS(X)                                                            \
    X(run, "Run a program under kprof and print a report")                     \
    X(report, "Print the report of a run")                                     \
    X(why, "Say what each process died of, or is stuck in")                    \
    X(memory, "Print who holds device memory, live and at its peak")           \
    X(history, "Print a run over time")                                        \
    X(sample, "Estimate GPU time in a running program, for some seconds")      \
    X(jit, "List run-time compiles and loads, and their waste")                \
    X(diff, "Compare two runs, and fail on the rules you give")                \
    X(top, "Watch a running program's launches and compiles")                  \
    X(export, "Write a run as a web page, or for Perfetto, SQLite and others") \
    X(collect, "Move killed processes' traces from this node into their run")  \
    X(name, "Turn kernel symbols into labels")                                 \
    X(doctor, "Say what will work on this machine")                            \
    X(path, "Print the absolute path of libkprof.so")

#define X(name, summary) int command_##name(int argc, char **argv);
COMMANDS(X)
#undef X

/* Returns the absolute path of the kprof command. Exits if it cannot be found. */
const char *own_command(void);
/* Returns the malloc'd absolute path of libkprof.so. Exits if it cannot be found. */
char *preload_path(void);
