/* Runs the thread that collects CUPTI's records, also while the program makes no CUDA call. */
#pragma once

/* Calls `flush` four times a second, except during a capture. */
void flusher_start(void (*flush)(void));
/* No flush begins after this, and the thread ends. */
void flusher_stop(void);
/* Returns once no flush is under way, or after two seconds: the caller may hold a lock it needs. */
void flusher_wait(void);
/* No flush runs between these two. */
void flusher_pause(void);
void flusher_resume(void);
void flusher_after_fork(void);
