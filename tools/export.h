/* kprof export: one file for each format. */
#pragma once

#include "census/timeline.h"

#include <stdio.h>

/* X(name, whether it needs the census's facts) */
#define EXPORTS(X) \
    X(html, true) X(perfetto, false) X(folded, true) X(sqlite, true) X(openmetrics, false)

struct export
{
    struct census *census;
    FILE *out;
    const char *path; /* of the new, empty file that `out` is open on; NULL for a stream */
};

/* Each gives NULL, or why it failed. The caller checks `out` for errors. */
#define X(name, needs_facts) const char *export_##name(const struct export *export);
EXPORTS(X)
#undef X

/* Visits one process's moments, with progress on a terminal. */
const char *export_moments(const struct export *export, size_t process,
                           void (*visit)(void *data, const struct moment *moment), void *data);
