/* Keeps a fork apart from code that holds a lock, which the child would inherit in its locked
 * state. Neither side waits for long, because another library's fork handler may be waiting too. */
#pragma once

#include <stdbool.h>

/* Call these around code that takes such a lock. They may be nested. */
void fork_gate_enter(void);
void fork_gate_leave(void);

/* Call `close` before a fork, `open` after it in the parent, and `reset` in the child. */
void fork_gate_close(void);
bool fork_gate_is_closed(void);
void fork_gate_open(void);
void fork_gate_reset(void);
