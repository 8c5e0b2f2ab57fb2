/* Reads a trace, which may still be growing. Every size and reference in it is checked. */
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

/* The size of this union is the highest record kind that the reader knows, plus one. */
union trace_kind_limit {
#define X(kind, number, body) char body[(number) + 1];
    TRACE_KINDS(X)
#undef X
};

struct trace {
    struct trace_header header;
    char *bytes;
    size_t size;     /* where the last whole record ends */
    uint8_t *starts; /* a bit for each ref: whether a valid record starts there */
    trace_ref first[sizeof(union trace_kind_limit)];
    VECTOR(trace_ref) successors; /* for each position, the next record of the same kind */
    enum trace_liveness liveness;
    bool damaged; /* some records were cut off or invalid */
};

/* Reads the file into memory. Returns NULL on success, or else the reason for the failure. */
const char *trace_read(struct trace *trace, const char *path);
/* The same for only the start of the file. */
const char *trace_read_start(struct trace *trace, const char *path);
void trace_free(struct trace *trace);
/* Returns when the trace's process started, or 0 on failure. Reads only the start of the file. */
uint64_t trace_started_ns(const char *path);

/* A valid record's header in our copy of the file. Its size is replaced by its position. */
struct trace_read_record {
    uint32_t position, kind;
};

/* Returns the body of the record at `ref`, or NULL if no valid record of `kind` is there. The whole
 * array at the end of the body is within bounds. */
static inline const void *trace_body(const struct trace *trace, trace_ref ref, enum trace_kind kind)
{
    size_t offset = (size_t)ref * TRACE_ALIGN;
    if (offset >= trace->size || !(trace->starts[ref / 8] >> (ref % 8) & 1))
        return NULL;
    const struct trace_read_record *record = (const void *)(trace->bytes + offset);
    return record->kind == kind ? record + 1 : NULL;
}

/* Returns a record's position: its number among all valid records, below `successors.count`. */
static inline size_t trace_position(const void *body)
{
    return ((const struct trace_read_record *)body)[-1].position;
}

/* Returns the next record of `kind` after `ref`, or 0 at the end. Pass 0 to get the first. */
trace_ref trace_next(const struct trace *trace, trace_ref ref, enum trace_kind kind);
/* Returns the text of the string record at `ref`, or NULL if there is none. */
const char *trace_text(const struct trace *trace, trace_ref ref);

/* Returns the body of the first record of `kind`, or NULL if there is none. */
static inline const void *trace_first(const struct trace *trace, enum trace_kind kind)
{
    return trace_body(trace, trace_next(trace, 0, kind), kind);
}

#define trace_each(ref, trace, kind) \
    for (trace_ref(ref) = trace_next(trace, 0, kind); (ref); (ref) = trace_next(trace, ref, kind))
