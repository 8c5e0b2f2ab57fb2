/* Installs the fork handlers, and resets the recorder in a forked child. */
#include "record/core/fork.h"

#include "linker/fork_gate.h"
#include "record/core/caller_state.h"
#include "record/core/state.h"

#include <unistd.h>

static void (*reset_recorder)(void);
static pid_t forking_pid; /* set once this process has forked; a child clears its copy */

static void before_fork(void)
{
    STORE(forking_pid, getpid());
    epoch_advance(); /* The child must not find its parent's counters in the cache. */
    fork_gate_close();
}

static void in_child(void)
{
    if (!forking_pid)
        return;
    KEEP_CALLER_STATE();
    forking_pid = 0;
    fork_gate_reset();
    epoch_advance();
    shared_state.generation++;
    reset_recorder();
}

void fork_watch(void (*reset)(void))
{
    reset_recorder = reset;
    /* guard: fork-handlers */
    pthread_atfork(before_fork, fork_gate_open, in_child);
}

void fork_check(void)
{
    if (unlikely(fork_gate_is_closed()) && LOAD(forking_pid) != getpid())
        in_child();
}
