/* Implements the recorder's one lock. */
#include "record/core/lock.h"

#include "record/core/fork.h"

#include <pthread.h>
#include <stdint.h>
#include <string.h>

static /* guard: one-lock */ pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* The lock is recursive. A signal handler that calls exit runs CUDA's clean-up through our hooks,
 * perhaps on top of a function that holds the lock and will never continue. */
static THREAD_LOCAL uint32_t depth;

bool record_lock_is_ours(void)
{
    return depth;
}

void record_lock(void)
{
    if (depth++)
        return;
    fork_check();
    pthread_mutex_lock(&lock);
}

void record_unlock(void)
{
    if (depth == 1)
        pthread_mutex_unlock(&lock);
    depth--;
}

bool record_lock_after_fork(void)
{
    extern HIDDEN char __start_kprof_tables[], __stop_kprof_tables[];
    bool was_held = pthread_mutex_trylock(&lock) != 0;
    if (was_held)
        memset(__start_kprof_tables, 0,
               (uintptr_t)__stop_kprof_tables - (uintptr_t)__start_kprof_tables);
    /* guard: child-frees-lock */
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return was_held;
}
