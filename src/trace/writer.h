/* Appends records to a trace through a shared mapping. The caller serialises all calls. */
#pragma once

#include "trace/format.h"

#include <stddef.h>
#include <sys/types.h>

struct trace_writer {
    struct trace_header *header; /* NULL until opened */
    size_t cap;                  /* bytes mapped */
    size_t reserved;             /* bytes that the disk has promised */
    size_t pending;              /* size of the record between begin and commit */
    int error;                   /* why it takes no more records: errno, or 0 */
    char *path;
    dev_t device;
    ino_t inode;
};

/* The error of a writer that has reached its size cap. */
#define TRACE_ERROR_CAP (-1)

/* Creates `path`, which must not exist, and marks it as running. Returns 0 or an errno. */
int trace_writer_open(struct trace_writer *writer, const char *path, size_t cap);

/* A zeroed body for a record that starts on a multiple of `align`, or NULL when there is no room.
 * Readers see it after trace_commit. */
void *trace_begin(struct trace_writer *writer, enum trace_kind kind, size_t size, size_t align);
trace_ref trace_commit(struct trace_writer *writer);

static inline void *trace_writer_body(const struct trace_writer *writer, trace_ref ref)
{
    return (char *)writer->header + (size_t)ref * TRACE_ALIGN + sizeof(struct trace_record);
}

/* For a forked child: lets go of the file, and leaves stale pointers into it harmless. */
void trace_writer_abandon(struct trace_writer *writer);
