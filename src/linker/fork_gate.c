/* Makes a fork wait until no thread is reading the list of objects or unwinding a stack. */
#include "linker/fork_gate.h"

#include "base/compiler.h"

#include <errno.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    NAP_NS = 50000,
    MOST_NAPS = 5000
};

/* Returns false once the sleeps add up to about half a second. nanosleep itself would be a
 * cancellation point. */
static bool nap(unsigned *naps)
{
    int error = errno;
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS}, NULL);
    errno = error;
    return ++*naps < MOST_NAPS;
}

static uint32_t walkers, forkers;
static bool is_stalled; /* One thread gave up waiting for this fork, so the others do not wait. */
static THREAD_LOCAL struct {
    uint32_t walks;
    bool is_forking;
} own;

void fork_gate_enter(void)
{
    if (own.walks++)
        return;
    for (unsigned naps = 0;;) {
        __atomic_fetch_add(&walkers, 1, __ATOMIC_SEQ_CST);
        if (likely(!__atomic_load_n(&forkers, __ATOMIC_SEQ_CST)) || own.is_forking ||
            LOAD(is_stalled))
            return;
        __atomic_fetch_sub(&walkers, 1, __ATOMIC_SEQ_CST);
        if (!nap(&naps))
            STORE(is_stalled, true);
    }
}

void fork_gate_leave(void)
{
    if (!--own.walks)
        __atomic_fetch_sub(&walkers, 1, __ATOMIC_RELEASE);
}

void fork_gate_close(void)
{
    own.is_forking = true;
    if (!__atomic_fetch_add(&forkers, 1, __ATOMIC_SEQ_CST))
        __atomic_store_n(&is_stalled, false, __ATOMIC_SEQ_CST);
    for (unsigned naps = 0;
         __atomic_load_n(&walkers, __ATOMIC_SEQ_CST) > (own.walks > 0) && nap(&naps);)
        continue;
}

bool fork_gate_is_closed(void)
{
    return LOAD_ACQUIRE(forkers);
}

void fork_gate_open(void)
{
    own.is_forking = false;
    __atomic_fetch_sub(&forkers, 1, __ATOMIC_SEQ_CST);
}

void fork_gate_reset(void)
{
    own.is_forking = false;
    forkers = 0;
    walkers = own.walks > 0;
}
