/* Describes the calling thread, and runs clean-up functions when it exits. */
#include "record/core/thread.h"

#include "record/core/caller_state.h"
#include "record/core/define.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_key_t key; /* Its value is the thread's list of clean-ups. */
static bool has_key;

static void run_cleanups(void *list)
{
    KEEP_CALLER_STATE();
    for (struct thread_cleanup *each = list; each;) {
        struct thread_cleanup cleanup = *each;
        each->run = NULL; /* A later destructor may call CUDA, and so register it again. */
        cleanup.run();
        each = cleanup.next;
    }
}

static void make_key(void)
{
    has_key = pthread_key_create(&key, run_cleanups) == 0;
}

void thread_at_exit(struct thread_cleanup *cleanup, void (*run)(void))
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    if (!has_key || cleanup->run)
        return;
    *cleanup = (struct thread_cleanup){run, pthread_getspecific(key)};
    if (pthread_setspecific(key, cleanup) != 0)
        cleanup->run = NULL;
}

struct trace_thread thread_describe(void)
{
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    return (struct trace_thread){(uint32_t)syscall(SYS_gettid), define_text(name)};
}
