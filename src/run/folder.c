/* Implements the folder helpers. They use no heap, since they run inside the profiled program. */
#include "run/folder.h"

#include "base/descriptor.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LINKS_MAX = 40 /* the same limit as in Linux */
};

/* Replaces a link in `path` with its target. The caller has put a NUL at `slash`, after the
 * link. */
static bool replace_link(char path[PATH_MAX], const char *slash)
{
    static char rest[PATH_MAX]; /* static, since the program's stack may be small */
    ssize_t length = readlink(path, rest, sizeof rest);
    if (length <= 0)
        return false;
    const char *last = strrchr(path, '/');
    size_t kept = last && *rest != '/' ? (size_t)(last + 1 - path) : 0;
    size_t size = (size_t)length + 1 + strlen(slash + 1) + 1;
    if (kept + size > PATH_MAX)
        return false;
    snprintf(rest + length, size - (size_t)length, "/%s", slash + 1);
    memcpy(path + kept, rest, size);
    return true;
}

/* This is Linux's protected_symlinks rule for /tmp, applied to every folder that others can
 * write. */
bool folder_has_foreign_link(const char *folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/", folder);
    struct stat parent;
    struct stat entry;
    char *slash = path;
    for (int links = 0; links <= LINKS_MAX;) {
        if (slash == path && stat(*path == '/' ? "/" : ".", &parent) != 0)
            return false;
        if (!(slash = strchr(slash + 1, '/')))
            return false;
        *slash = '\0';
        if (lstat(path, &entry) != 0)
            return false;
        if (!S_ISLNK(entry.st_mode)) {
            parent = entry;
            *slash = '/';
            continue;
        }
        if (entry.st_uid != 0 && entry.st_uid != geteuid() && entry.st_uid != parent.st_uid &&
            parent.st_mode & (S_IWGRP | S_IWOTH))
            return true;
        if (!replace_link(path, slash))
            return false;
        slash = path;
        links++;
    }
    return false;
}

const char *folder_error_text(int error)
{
    return error == FOLDER_FOREIGN_LINK ? "the path goes through another user's link"
                                        : strerror(error);
}

__attribute__((noinline)) static int make_with_parents(const char *folder)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s", folder) >= PATH_MAX)
        return ENAMETOOLONG;
    int error = 0;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0777) != 0 && errno != EEXIST && !error)
            error = errno;
        *slash = '/';
    }
    if (mkdir(path, 0777) == 0 || errno == EEXIST)
        return 0;
    return error ? error : errno;
}

/* Checks for links again afterwards, since another user may have created one in between. */
int folder_make(const char *folder)
{
    if (!folder[0])
        return ENOENT;
    int error = folder_has_foreign_link(folder) ? 0 : make_with_parents(folder);
    return folder_has_foreign_link(folder) ? FOLDER_FOREIGN_LINK : error;
}

bool folder_is_remote(const char *folder)
{
    static const unsigned remote[] = {
        0x6969,     /* NFS */
        0x0bd00bd0, /* Lustre */
        0x47504653, /* GPFS */
        0x19830326, /* BeeGFS */
        0x00c36400, /* CephFS */
        0xaad7aaea, /* PanFS */
        0x18031977, /* WekaFS */
        0x20030528, /* OrangeFS */
        0x5346414f, /* AFS */
        0x6b414653, /* kAFS */
        0xff534d42, /* CIFS */
        0xfe534d42, /* SMB2 */
        0x01021997, /* 9P */
        0x01161970, /* GFS2 */
        0x7461636f, /* OCFS2 */
        0x65735546, /* FUSE */
    };
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", *folder == '/' ? "/" : "./", folder);
    struct statfs system;
    while (statfs(path, &system) != 0) {
        char *slash = strrchr(path, '/');
        if (!slash)
            return false;
        *slash = '\0';
    }
    for (size_t i = 0; i < sizeof remote / sizeof *remote; i++)
        if ((unsigned)system.f_type == remote[i])
            return true;
    return false;
}

bool folder_find(const char *folder, bool (*visit)(const char *name, const void *data),
                 const void *data)
{
    int fd = descriptor_open(folder, O_RDONLY | O_DIRECTORY);
    if (fd < 0)
        return false;
    /* readdir allocates, which is not safe in a signal handler. */
    _Alignas(struct dirent64) char entries[512];
    bool found = false;
    long size;
    while (!found && (size = syscall(SYS_getdents64, fd, entries, sizeof entries)) > 0) {
        for (long at = 0; !found && at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            found = visit(entry->d_name, data);
            at += entry->d_reclen;
        }
    }
    close(fd);
    return found;
}
