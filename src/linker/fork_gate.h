/* glibc's list of loaded objects has a lock that a forked child inherits as it is: had one of our
 * walks held it, the child's first dlopen would hang. So a fork waits for them, and they for it.
 * Neither waits for long, since another library's fork handler may be waiting too. */
#pragma once

#include <stdbool.h>

/* Sleeps briefly. Returns false once the sleeps add up to about half a second. */
bool nap(unsigned *naps);

void fork_gate_enter(void);
void fork_gate_leave(void);

/* The three fork handlers. */
void fork_gate_close(void);
bool fork_gate_is_closed(void);
void fork_gate_open(void);
void fork_gate_reset(void);
