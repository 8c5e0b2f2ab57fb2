/* Takes over the terminal for curses, and restores it however the program ends. */
#include "commands/top/terminal.h"

#include <curses.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

static const int endings[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
                              SIGALRM, SIGXCPU, SIGABRT, SIGSEGV, SIGBUS,  SIGFPE};

static SCREEN *screen;
static sigset_t mask_before;

/* A signal handler cannot call curses, so the bytes that restore the terminal are kept ready. */
static struct termios modes_before;
static char undoing[256];
static volatile size_t undoing_size;

static int keep_byte(int byte)
{
    if (undoing_size < sizeof undoing)
        undoing[undoing_size++] = (char)byte;
    return byte;
}

static void end_by_signal(int number)
{
    /* In the background, we have restored the terminal already. */
    if (undoing_size && tcgetpgrp(STDIN_FILENO) == getpgrp() &&
        write(STDOUT_FILENO, undoing, undoing_size) >= 0)
        tcsetattr(STDIN_FILENO, TCSANOW, &modes_before);
    signal(number, SIG_DFL);
    raise(number);
}

static void guard_endings(void)
{
    const char *steps[] = {exit_attribute_mode, cursor_normal, keypad_local, exit_ca_mode};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        if (steps[i])
            tputs(steps[i], 1, keep_byte);
    atexit(terminal_close);
}

bool terminal_open(void)
{
    if (!isatty(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &modes_before) != 0)
        return false;
    /* COLUMNS and LINES would pin the size. */
    unsetenv("COLUMNS");
    unsetenv("LINES");
    int failure;
    if (setupterm(NULL, STDOUT_FILENO, &failure) != OK)
        return false;
    bool is_able = cursor_address;
    if (is_able)
        guard_endings();
    del_curterm(cur_term);
    if (!is_able)
        return false;

    /* If our handlers are set before curses starts, it leaves these signals to us. */
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        if (signal(endings[i], end_by_signal) == SIG_IGN)
            signal(endings[i], SIG_IGN);
    screen = newterm(NULL, stdout, stdin);
    if (!screen) {
        undoing_size = 0;
        return false;
    }
    cbreak();
    noecho();
    nodelay(stdscr, true);
    keypad(stdscr, true);
    curs_set(0);

    /* SIGWINCH is let in only while we wait, so that none is lost just before the wait. */
    sigset_t resize;
    sigemptyset(&resize);
    sigaddset(&resize, SIGWINCH);
    sigprocmask(SIG_BLOCK, &resize, &mask_before);
    return true;
}

void terminal_close(void)
{
    if (!screen)
        return;
    endwin();
    undoing_size = 0;
    delscreen(screen);
    screen = NULL;
    clearerr(stdout);
}

int terminal_key(uint64_t wait_ns)
{
    int key = getch();
    if (key != ERR)
        return key;
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    struct timespec wait = {(time_t)(wait_ns / 1000000000), (long)(wait_ns % 1000000000)};
    ppoll(&input, 1, &wait, &mask_before);
    return input.revents & ~POLLIN ? TERMINAL_GONE : getch();
}
