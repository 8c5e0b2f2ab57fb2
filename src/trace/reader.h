/* Reads a trace, finished or still being written, and trusts nothing in it. */
#pragma once

#include "trace/format.h"

#include <stdbool.h>
#include <stddef.h>

enum trace_liveness {
    TRACE_LIVENESS_UNKNOWN,
    TRACE_WRITER_ALIVE,
    TRACE_WRITER_GONE,
};

struct trace {
    struct trace_header header;
    char *bytes;
    size_t size;     /* where the last whole record ends */
    uint8_t *starts; /* one bit for each ref: whether a sound record starts there */
    enum trace_liveness liveness;
    bool damaged; /* records were cut off or scrambled */
};

/* NULL on success; else why the file was refused. */
const char *trace_read(struct trace *trace, const char *path);
void trace_free(struct trace *trace);

/* The body of the record at `ref` if it is of `kind`, with all its array within bounds. */
const void *trace_body(const struct trace *trace, trace_ref ref, enum trace_kind kind);
/* The first record of `kind` after `ref`, or 0. Start from 0. */
trace_ref trace_next(const struct trace *trace, trace_ref ref, enum trace_kind kind);
/* NULL when `ref` is no string. */
const char *trace_text(const struct trace *trace, trace_ref ref);

#define trace_each(ref, trace, kind) \
    for (trace_ref(ref) = trace_next(trace, 0, kind); (ref); (ref) = trace_next(trace, ref, kind))
