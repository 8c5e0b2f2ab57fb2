/* Computes the format, size and digest of a code image in a file. */
#include "record/cuda/image_file.h"

#include "linker/memory.h"
#include "record/cuda/image.h"

#include <stdlib.h>
#include <sys/stat.h>

/* A larger file, or a fat binary over IMAGE_SMALL, is most likely a precompiled library. Its digest
 * covers only its first bytes, its size and its modification time. */
enum {
    WHOLE_FILE_MAX = 8 << 20,
    LARGE_FILE_SAMPLE = 16 << 10
};

static bool is_fat_binary(const char *path)
{
    char magic[4];
    return memory_read_file(magic, path, 0, sizeof magic) &&
           image_format(magic, sizeof magic) == TRACE_IMAGE_FATBIN;
}

/* We read the file, since a mapped file that someone shortens would raise SIGBUS. */
struct trace_image image_identify_file(const char *path)
{
    struct trace_image image = {0};
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || file.st_size == 0)
        return image;
    bool whole =
        file.st_size <= IMAGE_SMALL || (file.st_size <= WHOLE_FILE_MAX && !is_fat_binary(path));
    size_t size = whole ? (size_t)file.st_size : LARGE_FILE_SAMPLE;
    char *content = malloc(size);
    if (content && memory_read_file(content, path, 0, size)) {
        image = image_identify(content, size);
        if (!whole) {
            image.size = file.st_size <= UINT32_MAX ? file.st_size : 0;
            image.digest = digest_of(content, size, file.st_size ^ file.st_mtime << 32);
        }
    }
    free(content);
    return image;
}
