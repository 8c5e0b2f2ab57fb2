/* Keeps in the trace which CUDA call each thread is in, so that a hang can be told from outside. */
#include "record/cuda/thread_calls.h"

#include "base/vector.h"
#include "record/core/cache.h"
#include "record/core/caller_state.h"
#include "record/core/clock.h"
#include "record/core/context.h"
#include "record/core/define.h"
#include "record/core/fork.h"
#include "record/core/process.h"
#include "record/core/thread.h"
#include "record/stacks/stack.h"

static THREAD_LOCAL trace_ref own_record;
TABLE static VECTOR(trace_ref) free_records;

void thread_calls_after_fork(void)
{
    own_record = 0;
    free_records.count = 0;
}

struct trace_site site_now(void)
{
    struct trace_site site = site_without_stack();
    if (!record_header() || this_thread.is_own_call)
        return site;
    int error_number = errno;
    unsigned kinds = slow_path_reasons() & SLOW_STACKS ? process_setting(SETTING_STACKS) : 0;
    site.stack =
        kinds && !context_is_paused() ? stack_context(kinds | TRACE_STACKS_PYTHON) : stack_python();
    errno = error_number;
    return site;
}

/* A cancelled thread ends inside its call. */
static void release_record(void)
{
    LOCKED();
    trace_ref *listed = own_record ? vector_push(&free_records) : NULL;
    if (own_record)
        STORE(((struct trace_thread_call *)record_body(own_record))->is_inside, false);
    if (listed)
        *listed = own_record;
    own_record = 0;
}

static trace_ref take_record(void)
{
    static THREAD_LOCAL struct thread_cleanup cleanup;
    thread_at_exit(&cleanup, release_record);
    struct trace_thread_call blank = {0};
    trace_ref ref = free_records.count
                        ? free_records.items[--free_records.count]
                        : append_parts(TRACE_THREAD_CALL, &blank, sizeof blank, NULL, 0,
                                       CACHE_LINE - sizeof(struct trace_record), CACHE_LINE);
    if (ref)
        *(struct trace_thread_call *)record_body(ref) =
            (struct trace_thread_call){.thread = thread_describe()};
    return ref;
}

/* Returns the thread's record in the high half, and the name in the low half. */
__attribute__((noinline)) static uint64_t define_refs(const struct launch_key *key)
{
    fork_check();
    if (!record_header() || record_lock_is_ours())
        return 0;
    KEEP_CALLER_STATE();
    LOCKED();
    uint32_t epoch = LOAD(shared_state.epoch);
    own_record = own_record ?: take_record();
    uint64_t refs = (uint64_t)own_record << 32 | define_text((const char *)key->handle);
    cache_add_value(key, refs, epoch, false);
    return refs;
}

HOT_CODE struct trace_thread_call *thread_call_enter(const char *name, struct trace_site site,
                                                     uint64_t ticks)
{
    if (likely(own_record))
        __builtin_prefetch(record_body(own_record), 1);
    struct launch_key key = key_for(KEY_THREAD_CALL, (uintptr_t)name, 0, 0);
    const struct cache_entry *entry = cache_find(&key);
    uint64_t refs = likely(entry) ? entry_value(entry) : define_refs(&key);
    if (unlikely(!(refs >> 32) || this_thread.is_own_call))
        return NULL;
    struct trace_thread_call *record = record_body(refs >> 32);
    STORE(record->ticks, ticks);
    record->call = (trace_ref)refs;
    record->site = site;
    record->cell = 0;
    STORE_RELEASE(record->is_inside, true);
    return record;
}

struct side_call side_call_enter(const char *name)
{
    fork_check();
    struct side_call call = {0};
    if (own_record && record_header())
        call.before = *(struct trace_thread_call *)record_body(own_record);
    call.record = thread_call_enter(name, site_now(), ticks_now());
    return call;
}

void side_call_leave(const struct side_call *call)
{
    if (call->record && call->before.call)
        *call->record = call->before;
    else
        thread_call_leave(call->record, ticks_now());
}
