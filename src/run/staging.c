/* Chooses a local folder for live traces, and moves finished traces from there into their run. */
#include "run/staging.h"

#include "base/descriptor.h"
#include "base/span.h"
#include "run/folder.h"
#include "run/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#define OWN_FOLDER "/kprof-%u"

enum {
    FREE_BYTES_MIN = 1 << 20
};

/* A tmpfs with no size limit reports zero blocks, and is not full. */
static bool is_full(const char *folder)
{
    struct statfs system;
    return statfs(folder, &system) == 0 && system.f_blocks &&
           system.f_bavail * (uint64_t)system.f_bsize < FREE_BYTES_MIN;
}

/* Creates this user's folder in `parent`. It checks the owner and the mode, since anyone could have
 * created a folder of that name in /tmp. */
static bool make_own_folder(const char *parent, char folder[PATH_MAX])
{
    if (!realpath(parent, folder) || strlen(folder) > PATH_MAX / 2 || is_full(folder))
        return false;
    snprintf(folder + strlen(folder), PATH_MAX / 4, OWN_FOLDER, geteuid());
    struct stat status;
    mkdir(folder, S_IRWXU);
    return lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH)) && access(folder, W_OK) == 0;
}

bool staging_choose(const char *run_folder, char folder[PATH_MAX])
{
    const char *requested = setting_text(SETTING_LOCAL);
    if (requested && folder_make(requested) == 0 && make_own_folder(requested, folder))
        return true;
    if (!requested && !folder_is_remote(run_folder))
        return false;
    const char *const defaults[] = {variable_text("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
    for (size_t i = 0; i < sizeof defaults / sizeof *defaults; i++)
        if (defaults[i] && !folder_is_remote(defaults[i]) && make_own_folder(defaults[i], folder))
            return true;
    return false;
}

/* Copies from a mapping, so that no buffer is needed. The header is copied first, so the copy has
 * every record that its header counts. */
static int copy(int from, int to)
{
    struct stat status;
    if (fstat(from, &status) != 0)
        return errno;
    size_t size = (size_t)status.st_size;
    struct rlimit limit; /* writing past it raises SIGXFSZ */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < size)
        return EFBIG;
    const char *bytes = size ? mmap(NULL, size, PROT_READ, MAP_SHARED, from, 0) : NULL;
    if (bytes == MAP_FAILED)
        return errno;
    int error = 0;
    for (size_t done = 0; done < size && !error;) {
        ssize_t written = write(to, bytes + done, size - done);
        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || errno != EINTR)
            error = written ? errno : EIO;
    }
    if (bytes)
        munmap((void *)bytes, size);
    return error;
}

static int copy_to_new(const char *staged, const char *path)
{
    int from = descriptor_open(staged, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    int to = from < 0 ? -1 : descriptor_open(path, O_WRONLY | O_CREAT | O_EXCL);
    int error = to < 0 ? errno : copy(from, to);
    /* A network file system may report a full disk only at close. */
    if (to >= 0 && close(to) != 0 && !error)
        error = errno;
    if (to >= 0 && error)
        unlink(path);
    if (from >= 0)
        close(from);
    return error;
}

static bool read_link(const char *path, char destination[PATH_MAX])
{
    ssize_t length = readlink(path, destination, PATH_MAX - 1);
    destination[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

int staging_move(const char *staged, const char *target)
{
    static char other[PATH_MAX];
    int error;
    if (!read_link(target, other) || strcmp(other, staged) != 0) {
        error = copy_to_new(staged, target);
    } else if (snprintf(other, sizeof other, "%s.%d.part", target, getpid()) >= PATH_MAX) {
        error = ENAMETOOLONG;
    } else if (!(error = copy_to_new(staged, other)) && rename(other, target) != 0) {
        error = errno;
        unlink(other);
    }
    if (!error)
        unlink(staged);
    return error;
}

struct collection {
    const char *folder;
    struct collected *collected;
};

/* True if `path` is in our staging folder, under the link's own name. Otherwise a link made by
 * another user could make us move any of our files. */
static bool is_staged_as(const char *path, const char *name)
{
    static char end[PATH_MAX];
    snprintf(end, sizeof end, OWN_FOLDER "/%s", geteuid(), name);
    return span_ends_with(span_of(path), end);
}

static bool collect(const char *name, const void *data)
{
    static char link[PATH_MAX], staged[PATH_MAX];
    const struct collection *collection = data;
    struct collected *collected = collection->collected;
    if (!span_ends_with(span_of(name), TRACE_SUFFIX) ||
        snprintf(link, sizeof link, "%s/%s", collection->folder, name) >= PATH_MAX ||
        !read_link(link, staged) || !is_staged_as(staged, name))
        return false;

    struct stat status;
    int fd = descriptor_open(staged, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) ||
        status.st_uid != geteuid()) {
        collected->elsewhere++;
    } else if (!status.st_size || flock(fd, LOCK_SH | LOCK_NB) != 0) {
        collected->running++; /* an empty file's writer may not have its lock yet */
    } else {
        int error = staging_move(staged, link);
        /* It is no failure if another rank's `kprof run` has already moved it. */
        if (error && read_link(link, staged)) {
            collected->failed++;
            collected->error = error;
        } else {
            collected->moved++;
        }
    }
    if (fd >= 0)
        close(fd);
    return false;
}

struct collected staging_collect(const char *run_folder)
{
    struct collected collected = {0};
    folder_find(run_folder, collect, &(struct collection){run_folder, &collected});
    return collected;
}
