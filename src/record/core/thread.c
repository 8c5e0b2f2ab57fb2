#include "record/core/thread.h"

#include "record/core/cache.h"
#include "record/core/caller_state.h"
#include "record/core/define.h"
#include "record/ranges/ranges.h"

#include <pthread.h>

static pthread_key_t key;
static bool has_key;

static void end_thread(void *unused)
{
    (void)unused;
    KEEP_CALLER_STATE();
    /* guard: free-thread-cache */
    cache_free();
    LOCKED();
    ranges_end_thread();
    counters_end_thread();
}

static void make_key(void)
{
    has_key = pthread_key_create(&key, end_thread) == 0;
}

void thread_watch(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    if (has_key)
        pthread_setspecific(key, &this_thread);
}
