/* The end of a thread. */
#pragma once

/* Has the calling thread's memory and counters handed on when it ends. */
void thread_watch(void);
