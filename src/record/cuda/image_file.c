/* Computes the format, size and digest of a code image in a file. */
#include "record/cuda/image_file.h"

#include "base/descriptor.h"
#include "base/index.h"
#include "record/cuda/image.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A larger file, or a fat binary over IMAGE_SMALL, is most likely a precompiled library. Its digest
 * covers only its first bytes, its size and its modification time. */
enum {
    WHOLE_FILE_MAX = 8 << 20,
    LARGE_FILE_SAMPLE = 16 << 10
};

static bool is_fat_binary(int fd)
{
    char magic[4];
    return pread(fd, magic, sizeof magic, 0) == sizeof magic &&
           image_format(magic, sizeof magic) == TRACE_IMAGE_FATBIN;
}

/* We read the file, since a mapped file that someone shortens would raise SIGBUS. */
static struct trace_image identify(int fd, const struct stat *status)
{
    struct trace_image image = {0};
    bool whole =
        status->st_size <= IMAGE_SMALL || (status->st_size <= WHOLE_FILE_MAX && !is_fat_binary(fd));
    size_t size = whole ? (size_t)status->st_size : LARGE_FILE_SAMPLE;
    char *content = malloc(size);
    if (content && read(fd, content, size) == (ssize_t)size) {
        image = image_identify(content, size);
        if (!whole) {
            image.size = status->st_size <= UINT32_MAX ? status->st_size : 0;
            image.digest = digest_of(content, size, status->st_size ^ status->st_mtime << 32);
        }
    }
    free(content);
    return image;
}

struct trace_image image_identify_file(const char *path)
{
    struct trace_image image = {0};
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return image;
    int fd = descriptor_open(path, O_RDONLY | O_NONBLOCK);
    if (fd >= 0) {
        image = identify(fd, &status);
        close(fd);
    }
    return image;
}
