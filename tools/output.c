#include "output.h"

#include "census/text.h"
#include "commands.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static char *volatile unfinished;

static void remove_unfinished(void)
{
    if (unfinished)
        unlink(unfinished);
}

static void end_by_signal(int number)
{
    remove_unfinished();
    signal(number, SIG_DFL);
    raise(number);
}

static void guard(char *temporary)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE};
    unfinished = temporary;
    atexit(remove_unfinished);
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        if (signal(signals[i], end_by_signal) == SIG_IGN)
            signal(signals[i], SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

struct output output_open(const char *path)
{
    if (!path || strcmp(path, "-") == 0)
        return (struct output){stdout, text_format("standard output"), NULL};

    struct output output = {0};
    struct stat status;
    bool exists = stat(path, &status) == 0;
    /* A link keeps pointing to the file. */
    output.path = exists ? realpath(path, NULL) : NULL;
    if (!output.path)
        output.path = must(strdup(path));
    if (exists && !S_ISREG(status.st_mode)) {
        output.stream = fopen(path, "w");
    } else {
        int folder_length = (int)(basename(output.path) - output.path);
        output.temporary = text_format("%.*s.kprof-XXXXXX", folder_length, output.path);
        int fd = mkstemp(output.temporary);
        mode_t mask = umask(0);
        umask(mask);
        if (fd >= 0) {
            guard(output.temporary);
            fchmod(fd, exists ? status.st_mode & 0777 : 0666 & ~mask);
            output.stream = fdopen(fd, "w");
        }
    }
    if (!output.stream)
        FAIL("cannot write %s: %s", path, strerror(errno));
    return output;
}

bool output_close(struct output *output, const char *failure)
{
    bool is_whole = fflush(output->stream) == 0 && !ferror(output->stream);
    if (output->stream != stdout)
        is_whole = fclose(output->stream) == 0 && is_whole;
    if (!failure &&
        (!is_whole || (output->temporary && rename(output->temporary, output->path) != 0)))
        failure = strerror(errno);
    if (failure) {
        complain("cannot write %s: %s", output->path, failure);
        remove_unfinished();
        clearerr(stdout);
    }
    unfinished = NULL;
    free(output->temporary);
    free(output->path);
    return !failure;
}

bool is_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}
