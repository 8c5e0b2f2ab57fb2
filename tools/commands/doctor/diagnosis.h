/* What the checks found, and what follows from it for each feature. */
#pragma once

#include "query.h"

#include <jansson.h>

/* X(id, key, title, whether it rests on the counting of launches) */
#define FEATURES(X)                                              \
    X(LAUNCHES, "launches", "Launches, copies and waits", false) \
    X(COMPILES, "compiles", "NVRTC compiles", false)             \
    X(GPU_TIME, "gpu-time", "--gpu-time", true)                  \
    X(PYTHON_STACKS, "python-stacks", "--stacks python", true)   \
    X(NATIVE_STACKS, "native-stacks", "--stacks native", true)   \
    X(CALLS, "calls", "--calls", true)                           \
    X(NSYS, "nsys", "Ranges in Nsight Systems", true)            \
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
    unsigned features;           /* those that its status bears on */
    char *found;                 /* malloc'd */
    const char *effect, *advice; /* a phrase and sentences; NULL where all is well */
    json_t *facts;
};

struct diagnosis {
    VECTOR(struct check) checks;
};

/* Adds a check that is ok so far, and takes over `found`. It stays valid until the next. */
struct check *check_add(struct diagnosis *diagnosis, const char *name, unsigned features,
                        char *found);
/* Keeps the worst. With no `effect`, it changes no feature. */
void check_fault(struct check *check, enum status status, const char *effect, const char *advice);
/* Appends to what was found, and takes over `more`. */
void check_say(struct check *check, char *more);
/* Copies the facts under `keys`, up to NULL, from a probe's answer; absent ones are null. */
void check_keep(struct check *check, const json_t *answer, const char *const *keys);

/* Prints and frees. */
void diagnosis_print(struct diagnosis *diagnosis, enum format format);
