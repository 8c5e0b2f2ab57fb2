/* Prints the preload's messages to stderr, without raising a signal or blocking for long. */
#include "record/core/message.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    MESSAGE_WAIT_MS = 200
};

static dev_t stderr_device;
static ino_t stderr_inode;
static bool had_stderr;

void message_prepare(void)
{
    /* guard: no-signal-handler */
    struct stat first = {0};
    had_stderr = fstat(STDERR_FILENO, &first) == 0;
    stderr_device = first.st_dev;
    stderr_inode = first.st_ino;
}

static bool stderr_is_ready(void)
{
    struct stat now;
    struct pollfd room = {.fd = STDERR_FILENO, .events = POLLOUT};
    return had_stderr && fstat(STDERR_FILENO, &now) == 0 && now.st_dev == stderr_device &&
           now.st_ino == stderr_inode && poll(&room, 1, MESSAGE_WAIT_MS) == 1;
}

static void write_without_signals(const char *line, size_t length)
{
    sigset_t blocked;
    sigset_t before;
    sigset_t pending;
    sigemptyset(&blocked);
    /* guard: block-sigpipe */
    sigaddset(&blocked, SIGPIPE);
    /* guard: block-sigxfsz */
    sigaddset(&blocked, SIGXFSZ);
    sigaddset(&blocked, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    sigpending(&pending);

    if (write(/* guard: messages-to-stderr */ STDERR_FILENO, line, length) < 0 &&
        (errno == EPIPE || errno == EFBIG)) {
        int raised = errno == EPIPE ? SIGPIPE : SIGXFSZ;
        sigemptyset(&blocked);
        sigaddset(&blocked, raised);
        if (!sigismember(&pending, raised))
            sigtimedwait(&blocked, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

__attribute__((format(printf, 2, 0))) static void say(char line[PIPE_BUF], const char *format,
                                                      va_list arguments)
{
    size_t length = (size_t)(stpcpy(line, "kprof: ") - line);
    vsnprintf(line + length, PIPE_BUF - length, format, arguments);

    for (; line[length]; length++)
        if ((unsigned char)line[length] < ' ')
            line[length] = '?';
    line[length++] = '\n';
    if (stderr_is_ready())
        write_without_signals(line, length);
}

void message(const char *format, ...)
{
    char line[PIPE_BUF];
    va_list arguments;
    va_start(arguments, format);
    say(line, format, arguments);
    va_end(arguments);
}

void last_message(const char *format, ...)
{
    static char line[PIPE_BUF];
    va_list arguments;
    va_start(arguments, format);
    say(line, format, arguments);
    va_end(arguments);
}
