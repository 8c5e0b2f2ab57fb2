/* Runs the thread that collects CUPTI's records, also while the program makes no CUDA call. */
#include "record/timing/flusher.h"

#include "record/core/caller_state.h"
#include "record/core/state.h"
#include "record/cuda/driver.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    PERIOD_NS = 250000000,
    WAIT_STEP_NS = 100000,
    MOST_WAIT_STEPS = 20000
};

static void (*flush_records)(void);
static bool is_stopped, is_flushing;
static uint32_t pauses;
static THREAD_LOCAL bool is_flusher;

#define LOAD_IN_ORDER(variable) __atomic_load_n(&(variable), __ATOMIC_SEQ_CST)

/* After pthread_exit in main, the process ends with its last thread. The main thread is still
 * listed then, but has no program. This opens nothing, so the program's descriptors stay as they
 * are. */
static bool is_last_thread(void)
{
    struct stat tasks;
    char first;
    return stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink <= 2 + 2 &&
           readlink("/proc/self/exe", &first, 1) < 0 && errno == ENOENT;
}

static void *run(void *unused)
{
    is_flusher = true;
    prctl(PR_SET_NAME, "kprof-flush");
    /* In this mode, no call of this thread can break another thread's capture. */
    this_thread.is_own_call = true;
    (void)ASK(exchange_capture_mode, &(CUstreamCaptureMode){CU_STREAM_CAPTURE_MODE_RELAXED});
    while (!LOAD(is_stopped) && !is_last_thread()) {
        nanosleep(&(struct timespec){.tv_nsec = PERIOD_NS}, NULL);
        __atomic_store_n(&is_flushing, true, __ATOMIC_SEQ_CST);
        if (!LOAD_IN_ORDER(is_stopped) && !LOAD_IN_ORDER(pauses) &&
            LOAD_IN_ORDER(shared_state.slow_path) < SLOW_CAPTURE)
            flush_records();
        STORE_RELEASE(is_flushing, false);
    }
    /* The last thread runs the program's exit handlers. */
    this_thread.is_own_call = false;
    return unused;
}

void flusher_start(void (*flush)(void))
{
    flush_records = flush;
    /* The thread inherits this mask, so it never takes one of the program's signals. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void flusher_stop(void)
{
    __atomic_store_n(&is_stopped, true, __ATOMIC_SEQ_CST);
}

void flusher_wait(void)
{
    for (int i = 0; i < MOST_WAIT_STEPS && LOAD_IN_ORDER(is_flushing) && !is_flusher; i++) {
        KEEP_CALLER_STATE();
        nanosleep(&(struct timespec){.tv_nsec = WAIT_STEP_NS}, NULL);
    }
}

void flusher_pause(void)
{
    __atomic_fetch_add(&pauses, 1, __ATOMIC_SEQ_CST);
    flusher_wait();
}

void flusher_resume(void)
{
    __atomic_fetch_sub(&pauses, 1, __ATOMIC_SEQ_CST);
}

void flusher_after_fork(void)
{
    is_flushing = false;
    pauses = 0;
}
