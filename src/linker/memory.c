/* Reads memory that another thread may unmap at any time. The reads go through syscall(), so that
 * no sanitizer or other preload sees them. */
#include "linker/memory.h"

#include "base/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum outcome {
    READ,
    NOT_THERE,
    NO_WAY /* this way of reading does not work here */
};

bool memory_read_file(void *to, const char *path, uint64_t offset, size_t size)
{
    int error = errno;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int fd = descriptor_open(path, O_RDONLY | O_NONBLOCK);
    bool is_read = fd >= 0 && syscall(SYS_pread64, fd, to, size, offset) == (long)size;
    if (fd >= 0)
        close(fd);
    pthread_setcancelstate(cancel_state, NULL);
    errno = error;
    return is_read;
}

/* Another preload's open may call dlsym, and so our hooks, while our list of objects is empty. If
 * this takes the place of a closed standard stream, the program's reads and writes still fail. */
static enum outcome read_through_proc(void *to, uintptr_t from, size_t size)
{
    long fd = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/mem", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NO_WAY;
    bool is_read = syscall(SYS_pread64, fd, to, size, from) == (long)size;
    syscall(SYS_close, fd);
    return is_read ? READ : NOT_THERE;
}

static enum outcome read_directly(void *to, uintptr_t from, size_t size)
{
    /* The process id stops working here when the main thread has ended. */
    long copied = syscall(SYS_process_vm_readv, syscall(SYS_gettid), &(struct iovec){to, size}, 1L,
                          &(struct iovec){(void *)from, size}, 1L, 0L);
    /* Emulators and some containers do not have this system call. */
    bool is_unavailable = copied < 0 && errno != EFAULT;
    return is_unavailable ? NO_WAY : copied == (long)size ? READ : NOT_THERE;
}

bool memory_read(void *to, uintptr_t from, size_t size)
{
    /* guard: kernel-copies */
    int error = errno;
    /* A seccomp filter may kill a process for process_vm_readv, so under one the slower way is
     * first. */
    /* guard: seccomp-may-kill */
    bool is_filtered = prctl(PR_GET_SECCOMP) > 0;
    enum outcome outcome = is_filtered ? read_through_proc(to, from, size) : NO_WAY;
    if (outcome == NO_WAY)
        outcome = read_directly(to, from, size);
    if (outcome == NO_WAY && !is_filtered)
        outcome = read_through_proc(to, from, size);
    errno = error;
    return outcome == READ;
}

bool memory_read_text(char *to, uintptr_t from, size_t size)
{
    const size_t block = 256; /* An aligned block never reaches into the next page. */
    to[size - 1] = '\0';
    for (size_t done = 0, step; done < size - 1; done += step) {
        step = MIN(block - (from + done) % block, size - 1 - done);
        if (!memory_read(to + done, from + done, step))
            return false;
        if (memchr(to + done, '\0', step))
            break;
    }
    return true;
}
