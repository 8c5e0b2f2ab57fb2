/* Holds the results of the checks of `kprof doctor`, and what they mean for each feature. */
#pragma once

#include "commands/query.h"

#include <jansson.h>

/* X(id, JSON key, title, whether it works only if launches can be counted) */
#define FEATURES(X)                                               \
    X(LAUNCHES, "launches", "Launches, memcpys and syncs", false) \
    X(COMPILES, "compiles", "NVRTC compiles", false)              \
    X(GPU_TIME, "gpu-time", "--gpu-time", true)                   \
    X(PYTHON_STACKS, "python-stacks", "--stacks python", true)    \
    X(NATIVE_STACKS, "native-stacks", "--stacks native", true)    \
    X(CALLS, "calls", "--calls", true)                            \
    X(NSYS, "nsys", "Ranges in Nsight Systems", true)             \
    X(PYTHON_PACKAGE, "python-package", "import kprof", false)

enum feature {
#define X(id, ...) FEATURE_##id,
    FEATURES(X)
#undef X
    FEATURE_COUNT
};

#define FOR(id) (1U << FEATURE_##id)
#define FOR_RECORDING (FOR(LAUNCHES) | FOR(COMPILES))

/* From good to bad. */
enum status {
    STATUS_OK,
    STATUS_WARNING,
    STATUS_UNKNOWN,
    STATUS_MISSING,
    STATUS_FAILED
};

struct check {
    const char *name;
    enum status status;
    unsigned features;  /* FOR() bits: the features that depend on it */
    char *found;        /* what the check saw; malloc'd */
    const char *effect; /* a phrase: how a problem limits those features; or NULL */
    const char *advice; /* sentences: how to fix the problem; or NULL */
    json_t *facts;      /* the same findings for --format json */
};

struct diagnosis {
    VECTOR(struct check) checks;
};

/* Adds a check with the status ok. The pointer is valid until the next check is added. */
struct check *check_add(struct diagnosis *diagnosis, const char *name, unsigned features);
/* Appends a phrase to what the check found. */
__attribute__((format(printf, 2, 3))) void check_note(struct check *check, const char *format, ...);
/* Reports a problem; a check keeps only its worst. With a NULL `effect` it limits no feature. */
void check_problem(struct check *check, enum status status, const char *effect, const char *advice);
/* Reports that the check could not be made, and why. */
void check_skip(struct check *check, const char *reason, const char *effect);
/* Copies `keys`, which ends with NULL, from a probe's answer into the facts. Absent is null. */
void check_copy_facts(struct check *check, const json_t *answer, const char *const *keys);

/* Prints the diagnosis, and frees it. */
void diagnosis_print(struct diagnosis *diagnosis, enum format format);
