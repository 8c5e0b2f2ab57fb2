/* Prints the preload's messages to stderr, without raising a signal or blocking for long. */
#include "record/core/message.h"

#include "base/compiler.h"

#include <alloca.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MESSAGE_WAIT_MS = 200
};

static struct stat first_stderr;
static bool had_stderr;

void message_prepare(void)
{
    /* guard: no-signal-handler */
    had_stderr = fstat(STDERR_FILENO, &first_stderr) == 0;
}

static bool stderr_is_ready(void)
{
    struct stat now;
    struct pollfd room = {.fd = STDERR_FILENO, .events = POLLOUT};
    return had_stderr && fstat(STDERR_FILENO, &now) == 0 && now.st_dev == first_stderr.st_dev &&
           now.st_ino == first_stderr.st_ino && poll(&room, 1, MESSAGE_WAIT_MS) == 1;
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

void message(const char *format, ...)
{
    static char shared_line[PIPE_BUF];
    static bool is_taken;
    bool was_taken = __atomic_exchange_n(&is_taken, true, __ATOMIC_ACQUIRE);
    char *line = was_taken ? alloca(PIPE_BUF) : shared_line;
    size_t length = (size_t)(stpcpy(line, "kprof: ") - line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, PIPE_BUF - length, format, arguments);
    va_end(arguments);

    for (; line[length]; length++)
        if ((unsigned char)line[length] < ' ')
            line[length] = '?';
    line[length++] = '\n';
    if (stderr_is_ready())
        write_without_signals(line, length);
    if (!was_taken)
        STORE_RELEASE(is_taken, false);
}
