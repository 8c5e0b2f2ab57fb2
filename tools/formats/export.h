/* Declares the formats of `kprof export`. Each has a file of its name. */
#pragma once

#include "census/load/timeline.h"

#include <stdio.h>

enum export_needs {
    NEEDS_FACTS = 1 << 0,
    NEEDS_POOLING = 1 << 1,
    NEEDS_SOURCES = 1 << 2,
    NEEDS_HISTORY = 1 << 3, /* of the traces that have one */
    NEEDS_HOLDERS = 1 << 4
};

/* X(name, what the census must keep for it) */
#define EXPORTS(X)                                                                       \
    X(html, NEEDS_FACTS | NEEDS_POOLING | NEEDS_SOURCES | NEEDS_HISTORY | NEEDS_HOLDERS) \
    X(perfetto, 0)                                                                       \
    X(folded, NEEDS_FACTS)                                                               \
    X(pprof, NEEDS_FACTS)                                                                \
    X(sqlite, NEEDS_FACTS)                                                               \
    X(openmetrics, 0)

struct export
{
    struct census *census;
    FILE *out;
    const char *path; /* of the new, empty file that `out` is open on; NULL for a stream */
    /* Visits the timeline of one process, and shows the progress. */
    const char *(*visit_timeline)(const struct export *export, size_t process,
                                  void (*visit)(void *data, const struct timeline_event *event),
                                  void *data);
    const char *run_label; /* of every metric; empty for none */
};

/* These say that GPU times are sampled, and that only the samples have stacks, if that is so. The
 * second needs facts that are not pooled. */
void note_estimates(struct census *census);
void note_sampled_stacks(struct census *census);

/* Each returns NULL, or why it failed. The caller checks `out` for errors. */
#define X(name, needs) const char *export_##name(const struct export *export);
EXPORTS(X)
#undef X
