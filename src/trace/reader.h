/* Reads a trace, finished or still being written, and trusts nothing in it. */
#pragma once

#include "base/vector.h"
#include "trace/format.h"

#include <stdbool.h>
#include <stddef.h>

enum trace_liveness {
    TRACE_LIVENESS_UNKNOWN,
    TRACE_WRITER_ALIVE,
    TRACE_WRITER_GONE,
};

/* As large as the highest kind that this reader knows, and one more. */
union trace_kind_limit {
#define X(kind, number, body) char body[(number) + 1];
    TRACE_KINDS(X)
#undef X
};

struct trace {
    struct trace_header header;
    char *bytes;
    size_t size;     /* where the last whole record ends */
    uint8_t *starts; /* one bit for each ref: whether a sound record starts there */
    trace_ref first[sizeof(union trace_kind_limit)];
    VECTOR(trace_ref) successors; /* by position: the next record of the same kind */
    enum trace_liveness liveness;
    bool damaged; /* records were cut off or scrambled */
};

/* NULL on success; else why the file was refused. */
const char *trace_read(struct trace *trace, const char *path);
void trace_free(struct trace *trace);
/* When its process started, from the opening alone; 0 if that cannot be read. */
uint64_t trace_started_ns(const char *path);

/* In our copy, a sound record's position stands in the place of its size. */
struct trace_read_record {
    uint32_t position, kind;
};

/* The body of the record at `ref` if it is of `kind`, with all its array within bounds. */
static inline const void *trace_body(const struct trace *trace, trace_ref ref, enum trace_kind kind)
{
    size_t offset = (size_t)ref * TRACE_ALIGN;
    if (offset >= trace->size || !(trace->starts[ref / 8] >> (ref % 8) & 1))
        return NULL;
    const struct trace_read_record *record = (const void *)(trace->bytes + offset);
    return record->kind == kind ? record + 1 : NULL;
}

/* Numbers the records from 0 to below `successors.count`. */
static inline size_t trace_position(const void *body)
{
    return ((const struct trace_read_record *)body)[-1].position;
}

/* The record of `kind` that follows the one at `ref`, or 0. Start from 0. */
trace_ref trace_next(const struct trace *trace, trace_ref ref, enum trace_kind kind);
/* NULL when `ref` is no string. */
const char *trace_text(const struct trace *trace, trace_ref ref);

#define trace_each(ref, trace, kind) \
    for (trace_ref(ref) = trace_next(trace, 0, kind); (ref); (ref) = trace_next(trace, ref, kind))
