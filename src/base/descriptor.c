#include "base/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

int descriptor_open(const char *path, int flags)
{
    /* To read or write one of these fails as it does on a closed descriptor. */
    int plugs[STDERR_FILENO + 1];
    int count = 0;
    /* guard: avoid-standard-streams */
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && (plugs[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
            count++;
    int opened = open(path, flags | O_CLOEXEC, 0666);
    int error = errno;
    while (count)
        close(plugs[--count]);
    errno = error;
    return opened;
}
