/* Makes sure that a forked child resets the recorder before it records anything. */
#pragma once

/* Has `reset` called once in each forked child. */
void fork_watch(void (*reset)(void));
/* Another library's fork handler may call a hook in the child before our own handler has run. This
 * does the reset early in that case. */
void fork_check(void);
