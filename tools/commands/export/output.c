/* Writes a file so that it appears whole or not at all, and only then replaces an older one. */
#include "commands/export/output.h"

#include "base/complain.h"
#include "base/text.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_LINKS = 40
};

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

/* Signals are blocked until the handlers know the file's name, so that they can remove it. */
static int make_guarded(char *temporary)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXCPU};
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    atexit(remove_unfinished);
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        if (signal(signals[i], end_by_signal) == SIG_IGN)
            signal(signals[i], SIG_IGN);
    int fd = mkstemp(temporary);
    unfinished = fd >= 0 ? temporary : NULL;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return fd;
}

static char *beside(const char *path, const char *name)
{
    return text_format("%.*s%s", (int)(basename(path) - path), path, name);
}

/* We replace the file that a link points to, and not the link, even if that file is new. */
static char *behind_links(const char *path)
{
    char *target = must(strdup(path));
    char text[PATH_MAX];
    ssize_t length;
    for (int i = 0; i < MOST_LINKS && (length = readlink(target, text, sizeof text - 1)) > 0; i++) {
        text[length] = '\0';
        char *next = beside(*text == '/' ? "" : target, text);
        free(target);
        target = next;
    }
    return target;
}

static void open_replacement(struct output *output, mode_t mode)
{
    output->temporary = beside(output->path, ".kprof-XXXXXX");
    int fd = make_guarded(output->temporary);
    if (fd >= 0) {
        fchmod(fd, mode);
        output->stream = fdopen(fd, "w");
    }
}

static void output_free(struct output *output)
{
    remove_unfinished();
    unfinished = NULL;
    free(output->temporary);
    free(output->path);
}

struct output output_open(const char *path)
{
    signal(SIGXFSZ, SIG_IGN);
    /* Replacing the file behind /dev/stdout would undo the shell's >>. */
    if (!path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return (struct output){stdout, text_format("standard output"), NULL};

    struct output output = {0};
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode)) {
        output.path = must(strdup(path));
        output.stream = fopen(path, "w");
    } else if (exists ? access(path, W_OK) == 0 : errno == ENOENT) {
        mode_t mask = umask(0);
        umask(mask);
        output.path = behind_links(path);
        open_replacement(&output, exists ? status.st_mode & 0777 : 0666 & ~mask);
    }
    if (!output.stream) {
        complain("cannot write %s: %s", path, strerror(errno));
        output_free(&output);
        exit(EXIT_BAD_CALL);
    }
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
        clearerr(stdout);
    } else {
        unfinished = NULL;
    }
    output_free(output);
    return !failure;
}

bool is_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}
