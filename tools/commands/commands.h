/* The subcommands, and what they share. Each takes its own name as argv[0]. */
#pragma once

enum {
    EXIT_BAD_CALL = 2
};

/* X(name, summary) */
#define COMMANDS(X)                                                             \
    X(run, "Run a program under kprof and print its census")                    \
    X(report, "Print the census of a run")                                      \
    X(jit, "List run-time compiles and loads, and their waste")                 \
    X(diff, "Compare two runs, and fail on what you name")                      \
    X(top, "Watch a running program's launches and compiles")                   \
    X(export, "Write a run as a web page, or for Perfetto, SQLite and others")  \
    X(collect, "Fetch the traces that a kill left on this node into their run") \
    X(name, "Turn kernel symbols into labels")                                  \
    X(doctor, "Say what will work on this machine")                             \
    X(path, "Print the absolute path of libkprof.so")

#define X(name, summary) int command_##name(int argc, char **argv);
COMMANDS(X)
#undef X

/* One line on standard error, with whatever the user's text holds made harmless. */
__attribute__((format(printf, 1, 2))) void complain(const char *format, ...);
#define FAIL(...) (complain(__VA_ARGS__), exit(EXIT_BAD_CALL))

/* Malloc'd. Ends the program when there is none. */
char *preload_path(void);
