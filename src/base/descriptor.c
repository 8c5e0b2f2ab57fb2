/* Opens a file while placeholders occupy any closed standard streams. */
#include "base/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

int descriptor_open(const char *path, int flags)
{
    /* Reading or writing an O_PATH descriptor fails in the same way as on a closed one. */
    int placeholders[STDERR_FILENO + 1];
    int count = 0;
    /* guard: avoid-standard-streams */
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && (placeholders[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
            count++;
    int opened = open(path, flags | O_CLOEXEC, 0666);
    int error = errno;
    while (count)
        close(placeholders[--count]);
    errno = error;
    return opened;
}
