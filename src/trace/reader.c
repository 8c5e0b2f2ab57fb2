/* Copies a trace into memory, validates its records, and links those of each kind into a list. */
#include "trace/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    KINDS = sizeof(union trace_kind_limit),
    HOLE_BYTES_ALLOWED = 64 << 20,
    HOLE_BYTES_PER_DATA_BYTE = 16,
    START_BYTES = 16 << 10 /* enough for the records of the process and of its history */
};

static size_t fixed_size(uint32_t kind)
{
    static const size_t sizes[KINDS] = {
#define X(name, number, body) [name] = sizeof(struct body),
        TRACE_KINDS(X)
#undef X
    };
    return kind < KINDS ? sizes[kind] : 0;
}

static bool is_valid(const struct trace_record *record)
{
    size_t room = record->size - sizeof *record;
    if (room < fixed_size(record->kind))
        return false;
    room -= fixed_size(record->kind);

    const void *body = record + 1;
    switch (record->kind) {
    case TRACE_STRING: {
        const struct trace_string *string = body;
        return string->length < room && string->text[string->length] == '\0';
    }
    case TRACE_COUNTERS:
        return ((const struct trace_counters *)body)->count <= room / sizeof(struct trace_cell);
    case TRACE_GRAPH:
        return ((const struct trace_graph *)body)->count <= room / sizeof(struct trace_graph_entry);
    case TRACE_EVENTS:
        return ((const struct trace_events *)body)->count <= room / sizeof(struct trace_tick_event);
    case TRACE_GPU_EVENTS:
        return ((const struct trace_gpu_events *)body)->count <=
               room / sizeof(struct trace_gpu_event);
    default:
        return record->kind != 0;
    }
}

/* Links the valid records. The trace ends at the first record with an impossible size. Returns
 * false when out of memory. */
static bool find_records(struct trace *trace)
{
    size_t last[KINDS] = {0};
    size_t offset = trace->header.header_size;
    while (offset + sizeof(struct trace_record) <= trace->size) {
        struct trace_record *record = (void *)(trace->bytes + offset);
        uint32_t kind = record->kind;
        size_t size = record->size;
        if (size < sizeof *record || size % TRACE_ALIGN || size > trace->size - offset)
            break;
        trace_ref ref = offset / TRACE_ALIGN;
        offset += size;
        if (!is_valid(record)) {
            trace->damaged = true;
        } else if (fixed_size(kind)) {
            if (!vector_push(&trace->successors))
                return false;
            *(trace->first[kind] ? &trace->successors.items[last[kind]] : &trace->first[kind]) =
                ref;
            record->size = last[kind] = trace->successors.count - 1;
            trace->starts[ref / 8] |= 1U << (ref % 8);
        }
    }
    trace->damaged |= offset != trace->header.used;
    trace->size = offset < trace->size ? offset : trace->size;
    return true;
}

/* Returns how much of the file to read. A sparse file can be gigabytes long and use no disk, and
 * reading it would fill memory. A sparse copy of a real trace has only small holes. */
static size_t size_without_large_holes(int fd, size_t size)
{
    size_t data = 0;
    for (off_t at = 0; size > HOLE_BYTES_ALLOWED && (size_t)at < size;) {
        off_t hole = lseek(fd, at, SEEK_HOLE);
        if (hole < 0 || (size_t)hole >= size)
            break;
        data += hole - at;
        at = lseek(fd, hole, SEEK_DATA);
        if (at <= hole || (size_t)at > size)
            at = (off_t)size;
        if (at - data > HOLE_BYTES_ALLOWED + HOLE_BYTES_PER_DATA_BYTE * data)
            return hole;
    }
    return size;
}

static ssize_t read_all(int fd, void *buffer, size_t size)
{
    size_t done = 0;
    while (done < size) {
        ssize_t got = pread(fd, (char *)buffer + done, size - done, (off_t)done);
        if (got < 0)
            return -1;
        if (got == 0)
            break;
        done += (size_t)got;
    }
    return (ssize_t)done;
}

static const char *read_header(struct trace_header *header, int fd)
{
    ssize_t got = read_all(fd, header, sizeof *header);
    if (got < 0)
        return strerror(errno);
    if (got == 0)
        return "empty: its process could not write it";
    if (memcmp(header->magic, TRACE_MAGIC, sizeof header->magic) != 0)
        return "not a kprof trace";
    if ((size_t)got < sizeof *header)
        return "cut off inside its header";
    if (header->version > TRACE_VERSION)
        return "written in a newer format version: upgrade kprof";
    if (header->version == 0 || header->header_size < sizeof *header ||
        header->header_size % TRACE_ALIGN || header->used < header->header_size ||
        header->used > (uint64_t)TRACE_MAX_MB << 20)
        return "its header is damaged";
    return NULL;
}

/* The writer holds an exclusive lock for as long as its process lives. */
static enum trace_liveness liveness_of(int fd)
{
    if (flock(fd, LOCK_SH | LOCK_NB) == 0)
        return TRACE_WRITER_GONE;
    return errno == EWOULDBLOCK ? TRACE_WRITER_ALIVE : TRACE_LIVENESS_UNKNOWN;
}

/* A copy, not a mapping: the file may change or shrink under us. */
static const char *read_from(struct trace *trace, int fd, size_t limit)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return strerror(errno);
    if (!S_ISREG(status.st_mode))
        return "not a regular file";
    const char *error = read_header(&trace->header, fd);
    if (error)
        return error;

    /* The writer locks the file before it writes the header, so the lock can be tested only now.
     * The writer may have added records and exited since, so the header is read again. */
    trace->liveness = liveness_of(fd);
    error = read_header(&trace->header, fd);
    if (error)
        return error;
    if (fstat(fd, &status) != 0)
        return strerror(errno);

    size_t size = trace->header.used;
    if (size > (size_t)status.st_size)
        size = (size_t)status.st_size;
    size = size_without_large_holes(fd, size < limit ? size : limit);
    trace->bytes = malloc(size + 1);
    trace->starts = calloc(size / TRACE_ALIGN / 8 + 1, 1);
    ssize_t got = trace->bytes && trace->starts ? read_all(fd, trace->bytes, size) : -1;
    if (got < 0)
        return strerror(errno);
    trace->size = (size_t)got;
    return find_records(trace) ? NULL : strerror(ENOMEM);
}

static const char *why_not_opened(const char *path, int error)
{
    struct stat status;
    if (error == ENOENT && lstat(path, &status) == 0 && S_ISLNK(status.st_mode))
        return "a link to a trace that is still on the disk of its own node; run `kprof collect` "
               "there to move it into the run";
    return strerror(error);
}

static const char *read_up_to(struct trace *trace, const char *path, size_t limit)
{
    *trace = (struct trace){0};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return why_not_opened(path, errno);
    const char *error = read_from(trace, fd, limit);
    close(fd);
    if (error)
        trace_free(trace);
    return error;
}

const char *trace_read(struct trace *trace, const char *path)
{
    return read_up_to(trace, path, SIZE_MAX);
}

const char *trace_read_start(struct trace *trace, const char *path)
{
    return read_up_to(trace, path, START_BYTES);
}

uint64_t trace_started_ns(const char *path)
{
    struct trace trace;
    trace_read_start(&trace, path);
    const struct trace_process *process = trace_first(&trace, TRACE_PROCESS);
    uint64_t started_ns = process ? process->started_ns : 0;
    trace_free(&trace);
    return started_ns;
}

void trace_free(struct trace *trace)
{
    free(trace->bytes);
    free(trace->starts);
    free(trace->successors.items);
    *trace = (struct trace){0};
}

trace_ref trace_next(const struct trace *trace, trace_ref ref, enum trace_kind kind)
{
    return ref ? trace->successors.items[trace_position(trace_body(trace, ref, kind))]
               : trace->first[kind];
}

const char *trace_text(const struct trace *trace, trace_ref ref)
{
    const struct trace_string *string = trace_body(trace, ref, TRACE_STRING);
    return string ? string->text : NULL;
}
