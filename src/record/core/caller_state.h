/* Manners in someone else's process. */
#pragma once

#include <stdbool.h>

struct host_state {
    int error_number, cancel_state;
};

struct host_state host_state_save(void);
void host_state_restore(const struct host_state *saved);

/* Until the end of the block: the thread cannot be cancelled, and errno will be put back. */
#define KEEP_CALLER_STATE()                                                                    \
    __attribute__((cleanup(host_state_restore), unused)) const struct host_state host_state_ = \
        host_state_save()

/* Remembers which file standard error is, before the host can put one of its own there. */
void message_prepare(void);
/* One line on standard error. Raises no signal and does not wait for a stalled reader. */
__attribute__((format(printf, 1, 2))) void message(const char *format, ...);
/* The same, once in a process. Fits on a signal handler's stack of SIGSTKSZ. */
__attribute__((format(printf, 1, 2))) void last_message(const char *format, ...);

/* With no value, removes the variable. Only for a constructor. */
void environment_put(const char *name, const char *value);
