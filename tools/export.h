/* kprof export: one file for each format. */
#pragma once

#include "census/timeline.h"

#include <stdio.h>

enum export_needs {
    NEEDS_FACTS = 1 << 0,
    NEEDS_POOLING = 1 << 1,
    NEEDS_SOURCES = 1 << 2
};

/* X(name, what the census must keep for it) */
#define EXPORTS(X)                                       \
    X(html, NEEDS_FACTS | NEEDS_POOLING | NEEDS_SOURCES) \
    X(perfetto, 0)                                       \
    X(folded, NEEDS_FACTS)                               \
    X(sqlite, NEEDS_FACTS)                               \
    X(openmetrics, 0)

struct export
{
    struct census *census;
    FILE *out;
    const char *path; /* of the new, empty file that `out` is open on; NULL for a stream */
};

/* Each gives NULL, or why it failed. The caller checks `out` for errors. */
#define X(name, needs) const char *export_##name(const struct export *export);
EXPORTS(X)
#undef X

/* Visits one process's moments, with progress on a terminal. */
const char *export_moments(const struct export *export, size_t process,
                           void (*visit)(void *data, const struct moment *moment), void *data);
