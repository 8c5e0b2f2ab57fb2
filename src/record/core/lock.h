/* Declares the recorder's one lock, which guards the trace and all tables that threads share.
 *
 * Never call the driver, an NVTX tool or the dynamic linker with the lock held. Each has locks of
 * its own, under which it may call us. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>

void record_lock(void);
void record_unlock(void);
/* Whether the calling thread holds the lock, or is about to. */
bool record_lock_is_ours(void);

static inline void record_unlock_at_exit(UNUSED const int *variable)
{
    record_unlock();
}

/* Holds the lock until the end of the block. */
#define LOCKED() \
    __attribute__((cleanup(record_unlock_at_exit), unused)) const int locked_ = (record_lock(), 0)

/* Marks each static variable that the lock guards and that points into the heap. A fork does not
 * take the lock, since that could deadlock with another library's fork handler. So a child that
 * finds the lock held sets these variables to zero, as they may be half changed. */
#define TABLE __attribute__((section("kprof_tables")))

/* Unlocks the lock in a forked child. Returns true if it was held during the fork. */
bool record_lock_after_fork(void);
