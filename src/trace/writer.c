/* Creates, maps and grows a trace file, and appends records to it. */
#include "trace/writer.h"

#include "base/clock.h"
#include "base/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    QUICK_RETRIES = 10000,
    RETRY_PAUSE_NS = 1000000,
    GROWTH_STEP = 64 << 10,
    MOST_AHEAD = 256 << 10 /* tmpfs clears what it allocates, so a larger step would be a stall */
};

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

static int allocate(int fd, size_t from, size_t to)
{
    int error;
    do
        /* guard: reserve-disk */
        error = posix_fallocate(fd, (off_t)from, (off_t)(to - from));
    while (error == EINTR);
    return error;
}

/* Allocates disk space before it is used. On a full disk, a store into a page with no space would
 * kill the profiled program with SIGBUS. */
static int reserve(struct trace_writer *writer, int fd, size_t needed)
{
    size_t most = writer->cap;
    struct rlimit limit; /* growing past it raises SIGXFSZ */
    /* guard: file-size-limit */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < most)
        most = limit.rlim_cur;
    if (needed > most)
        return EFBIG;

    size_t size =
        round_up(needed + (needed / 16 < MOST_AHEAD ? needed / 16 : MOST_AHEAD), GROWTH_STEP);
    if (size > most)
        size = most;
    int error = allocate(fd, writer->reserved, size);
    if (error) {
        size = needed;
        error = allocate(fd, writer->reserved, size);
    }
    if (!error)
        writer->reserved = size;
    return error;
}

/* Opens the file again each time, since the profiled program may close or reuse any descriptor. */
static int grow(struct trace_writer *writer, size_t needed)
{
    if (needed > writer->cap)
        return TRACE_ERROR_CAP;
    int fd = descriptor_open(writer->path, O_RDWR | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return errno;
    struct stat status;
    int error = ESTALE;
    /* guard: same-file */
    if (fstat(fd, &status) == 0 && status.st_dev == writer->device &&
        status.st_ino == writer->inode)
        error = reserve(writer, fd, needed);
    close(fd);
    return error;
}

bool trace_error_may_pass(int error)
{
    return error > 0 && error != ESTALE && error != ENOENT;
}

bool trace_writer_resume(struct trace_writer *writer)
{
    if (!trace_error_may_pass(writer->error))
        return !writer->error;
    /* A disk that stays full must not cost system calls at each launch. */
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    if (now < writer->retry_ns)
        return false;
    size_t needed = writer->reserved + GROWTH_STEP;
    int error = grow(writer, needed < writer->cap ? needed : writer->cap);
    if (!error)
        writer->failures = 0;
    else if (writer->failures < QUICK_RETRIES)
        writer->failures++;
    else
        writer->retry_ns = now + RETRY_PAUSE_NS;
    __atomic_store_n(&writer->error, error, __ATOMIC_RELAXED);
    return !error;
}

/* Lets readers see the first `used` bytes. */
static void publish(struct trace_writer *writer, size_t used)
{
    *(uint64_t *)((char *)writer->header + used) = TRACE_END_MARK;
    __atomic_store_n(&writer->header->used, used, __ATOMIC_RELEASE);
}

static int map(struct trace_writer *writer, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return errno;
    writer->device = status.st_dev;
    writer->inode = status.st_ino;

    /* The mapping holds this lock after the descriptor is closed, until the process is gone. */
    flock(fd, LOCK_EX | LOCK_NB);
    int error = reserve(writer, fd, sizeof(struct trace_header) + sizeof(uint64_t));
    if (error)
        return error;
    /* If address space is limited, try smaller mappings: a small trace is better than none. */
    struct trace_header *header;
    while ((header = mmap(NULL, writer->cap, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)) ==
           MAP_FAILED) {
        error = errno;
        if (error != ENOMEM || writer->cap / 4 < writer->reserved)
            return ftruncate(fd, 0) == 0 ? error : errno;
        writer->cap /= 4;
    }
    /* Read-ahead would fill memory with pages of zeros. */
    madvise(header, writer->cap, MADV_RANDOM);

    writer->header = header;
    header->version = TRACE_VERSION;
    header->header_size = sizeof *header;
    publish(writer, sizeof *header);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    memcpy(header->magic, TRACE_MAGIC, sizeof header->magic);
    return 0;
}

int trace_writer_open(struct trace_writer *writer, const char *path, size_t cap)
{
    *writer = (struct trace_writer){.cap = cap, .path = strdup(path)};
    if (!writer->path)
        return ENOMEM;
    int fd = descriptor_open(path, O_RDWR | O_CREAT | /* guard: new-file-only */ O_EXCL);
    int error = fd < 0 ? errno : map(writer, fd);
    /* guard: close-trace-descriptor */
    if (fd >= 0)
        close(fd);
    if (error)
        trace_writer_abandon(writer);
    return error;
}

void *trace_begin(struct trace_writer *writer, enum trace_kind kind, size_t size, size_t align)
{
    if (!writer->header || writer->error || size > UINT32_MAX / 2)
        return NULL;
    size_t used = writer->header->used;
    size_t start = round_up(used, align);
    writer->pending = round_up(sizeof(struct trace_record) + size, TRACE_ALIGN);

    size_t needed = start + writer->pending + sizeof(uint64_t);
    if (needed > writer->reserved)
        __atomic_store_n(&writer->error, grow(writer, needed), __ATOMIC_RELAXED);
    if (writer->error) {
        uint32_t gap = writer->error == TRACE_ERROR_CAP
                           ? TRACE_GAP_SIZE_CAP
                           : /* guard: note-failed-write */ TRACE_GAP_WRITE_FAILED;
        __atomic_fetch_or(&writer->header->gaps, gap, __ATOMIC_RELAXED);
        return NULL;
    }

    char *base = (char *)writer->header;
    if (start > used) {
        *(struct trace_record *)(base + used) = (struct trace_record){start - used, TRACE_PADDING};
        publish(writer, start);
    }
    struct trace_record *record = (struct trace_record *)(base + start);
    *record = (struct trace_record){writer->pending, kind};
    return record + 1;
}

trace_ref trace_commit(struct trace_writer *writer)
{
    size_t start = writer->header->used;
    publish(writer, start + writer->pending);
    return start / TRACE_ALIGN;
}

void trace_writer_abandon(struct trace_writer *writer)
{
    if (writer->header && mmap(writer->header, writer->reserved, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED) {
        size_t kept = round_up(writer->reserved, (size_t)sysconf(_SC_PAGESIZE));
        if (kept < writer->cap)
            munmap((char *)writer->header + kept, writer->cap - kept);
    }
    free(writer->path);
    *writer = (struct trace_writer){0};
}
