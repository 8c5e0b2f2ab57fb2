/* Appends records to a trace through a shared mapping. It is not thread-safe: the caller locks. */
#pragma once

#include "trace/format.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct trace_writer {
    struct trace_header *header; /* NULL until opened */
    size_t cap;                  /* bytes mapped */
    size_t reserved;             /* bytes that are allocated on the disk */
    size_t pending;              /* size of the record between begin and commit */
    int error;                   /* 0, or why appends fail: an errno or TRACE_ERROR_CAP */
    uint32_t failures;           /* attempts to grow that failed in a row */
    uint64_t retry_ns;           /* after many of those, the time of the next attempt */
    char *path;
    dev_t device;
    ino_t inode;
};

/* The error of a writer that has reached its size cap. */
#define TRACE_ERROR_CAP (-1)

/* Creates `path`, which must not exist, and locks it to show that its process is running. `cap` is
 * the largest size in bytes. Returns 0 or an errno. */
int trace_writer_open(struct trace_writer *writer, const char *path, size_t cap);

/* Whether an error may pass, as a lack of descriptors or of disk space does. */
bool trace_error_may_pass(int error);
/* After such an error, tries to grow the file. Returns true if the writer has no error now. */
bool trace_writer_resume(struct trace_writer *writer);

/* Starts a record at a multiple of `align`, and returns its zeroed body of `size` bytes. Returns
 * NULL if there is no room. */
void *trace_begin(struct trace_writer *writer, enum trace_kind kind, size_t size, size_t align);
/* Makes the record of the last trace_begin visible to readers, and returns its reference. */
trace_ref trace_commit(struct trace_writer *writer);

/* Releases the file in a forked child. Private memory replaces the mapping, so writes through old
 * pointers do no harm. */
void trace_writer_abandon(struct trace_writer *writer);
