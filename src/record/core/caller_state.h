/* Keeps our own system calls from changing the caller's errno, or from cancelling its thread. */
#pragma once

#include <errno.h>
#include <pthread.h>

struct caller_state {
    int error_number, cancel_state;
};

static inline struct caller_state caller_state_save(void)
{
    struct caller_state saved = {.error_number = errno};
    pthread_setcancelstate(/* guard: no-cancellation */ PTHREAD_CANCEL_DISABLE,
                           &saved.cancel_state);
    return saved;
}

static inline void caller_state_restore(const struct caller_state *saved)
{
    pthread_setcancelstate(saved->cancel_state, NULL);
    /* guard: restore-errno */
    errno = saved->error_number;
}

/* Disables cancellation now. At the end of the block, restores it and errno. */
#define KEEP_CALLER_STATE()                                \
    __attribute__((cleanup(caller_state_restore), unused)) \
    const struct caller_state caller_state_ = caller_state_save()
