/* Declares the settings, which say what a trace records and where it goes. The preload and `kprof
 * run` share this one table. */
#pragma once

#include "trace/format.h"

#include <stdbool.h>
#include <stddef.h>

enum setting_type {
    SETTING_TYPE_SWITCH, /* on or off; the flag selects the opposite of the default */
    SETTING_TYPE_PATH,
    SETTING_TYPE_CHOICE, /* one word of `argument`; the value is its position */
    SETTING_TYPE_SET,    /* comma-separated words of `argument`; the value has a bit for each */
    SETTING_TYPE_NAMES,  /* any comma-separated words; the value is 1 if there are any */
    SETTING_TYPE_MEGABYTES,
};

/* X(id, flag, short flag, type, argument, default, help); the variable is KPROF_<id>. */
#define SETTINGS(X)                                                                                \
    X(OUT, "out", 'o', PATH, "DIR", 0, "The run's folder (default: a new one in ./kprof-out)")     \
    X(LOCAL, "local", 0, PATH, "DIR", 0,                                                           \
      "Write live traces in DIR, and move them into the run at the end")                           \
    X(NVTX, "no-nvtx", 0, SWITCH, NULL, 1, "Emit no NVTX ranges")                                  \
    X(NAMES, "names", 0, CHOICE, "label|full", 0, "Name ranges by label, or by the whole name")    \
    X(NVTX_CALLER, "nvtx-caller", 0, SWITCH, NULL, 0,                                              \
      "Add Python's module.function to each range")                                                \
    X(RANGES, "no-ranges", 0, SWITCH, NULL, 1, "Do not record the program's own NVTX ranges")      \
    X(STACKS, "stacks", 0, SET, "python|native", 0, "Record call stacks; python,native for both")  \
    X(SOURCES, "sources", 0, SWITCH, NULL, 0, "Keep the source of every run-time compile")         \
    X(SAMPLE, "sample", 0, SWITCH, NULL, 0, "Estimate GPU time and idle time from a few launches") \
    X(GPU_TIME, "gpu-time", 0, SWITCH, NULL, 0, "Measure every kernel's GPU time, through CUPTI")  \
    X(CORE, "core", 0, SWITCH, NULL, 0,                                                            \
      "At a GPU fault, write a GPU core dump and abort the program")                               \
    X(FRAMEWORKS, "frameworks", 0, SWITCH, NULL, 0,                                                \
      "Record the operators, layers and compiles of PyTorch, Triton and JAX")                      \
    X(TIMELINE, "timeline", 0, SWITCH, NULL, 0, "Keep every event, not only counters")             \
    X(TIMELINE_KEEP, "timeline-keep", 0, CHOICE, "oldest|newest", 0,                               \
      "Which events the timeline keeps past the size cap")                                         \
    X(CALLS, "calls", 0, NAMES, "LIBRARIES", 0,                                                    \
      "Record calls into these libraries, such as cublas,cusparse, or all")                        \
    X(MAX_MB, "max-mb", 0, MEGABYTES, "N", 256, "Size cap of one trace in MiB (default: 256)")     \
    X(QUIET, "quiet", 'q', SWITCH, NULL, 0, "Print neither the trace's path nor a report")         \
    X(DISABLE, "disable", 0, SWITCH, NULL, 0, "Record nothing")

enum setting_id {
#define X(id, ...) SETTING_##id,
    SETTINGS(X)
#undef X
    SETTING_COUNT
};

enum {
    NAMES_BY_LABEL,
    NAMES_IN_FULL
};

enum {
    KEEP_OLDEST,
    KEEP_NEWEST
};

struct setting {
    const char *variable, *flag;
    char short_flag;
    enum setting_type type;
    const char *argument;
    long default_value;
    const char *help;
};

extern const struct setting setting_table[SETTING_COUNT];

/* These return the text of an environment variable, or NULL if it is unset or empty. */
const char *variable_text(const char *name);
const char *setting_text(enum setting_id id);
/* Parses `text` into *value, unless `value` is NULL. Returns false if the text is invalid. Invalid
 * or NULL text gives the default. */
bool setting_parse(enum setting_id id, const char *text, long *value);
/* Returns the value in the environment now, or the default if that is unset or invalid. */
long setting_value(enum setting_id id);
/* Describes the valid values, to complete a message that ends in "expected ". */
const char *setting_expectation(enum setting_id id);

/* Returns the position of `word` in a list such as "a|b|c", or -1. Ignores case. */
long word_position(const char *words, const char *word, size_t length);
