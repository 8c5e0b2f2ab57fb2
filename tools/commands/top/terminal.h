/* Takes over the terminal for curses, and restores it however the program ends. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    TERMINAL_GONE = -2
};

/* False where input or output is no terminal, or one that cannot place its cursor. */
bool terminal_open(void);
void terminal_close(void);

/* A key as curses names it, ERR when none came in time, or TERMINAL_GONE. */
int terminal_key(uint64_t wait_ns);
