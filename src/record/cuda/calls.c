/* Counts and times calls into wrapped libraries, for --calls. */
#include "record/cuda/calls.h"

#include "record/core/cache.h"
#include "record/core/caller_state.h"
#include "record/core/context.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "record/core/timer.h"
#include "record/ranges/annotate.h"
#include "record/timing/timeline.h"

__attribute__((noinline)) static struct counter
new_counter(const struct launch_key *key, const struct library_function *function, trace_ref outer)
{
    /* Another preload may call a wrapped library from inside a function that we call. */
    if (record_lock_is_ours() || !process_record())
        return (struct counter){0};
    KEEP_CALLER_STATE();
    LOCKED();
    slow_path_add(SLOW_CALLS);
    struct trace_call call = {outer, define_text(function->name), define_text(function->library)};
    struct counter counter = cache_define(key, TRACE_CALL, &call, sizeof call, TRACE_CALLED);
    if (!counter.count)
        tally(TRACE_TALLY_LOST_CALLS, 1);
    return counter;
}

ALWAYS_INLINE struct launch_key key_of(const struct library_function *function, trace_ref parent)
{
    return key_for(KEY_CALL, (uintptr_t)function, parent, LOAD(this_thread.context));
}

/* The call is counted before it runs, so that a call that never returns is in the trace. */
ALWAYS_INLINE void open_frame(struct call_frame *frame, const struct library_function *function,
                              struct counter counter, uint8_t depth)
{
    counter_add(counter, 1);
    frame->count = counter.count;
    frame->function = function;
    frame->generation = fork_generation();
    this_thread.call = ((const struct trace_cell *)counter.count)->subject;
    this_thread.call_frame = frame;
    this_thread.call_depth = depth;
}

__attribute__((noinline)) static void enter_slowly(struct call_frame *frame,
                                                   const struct library_function *function)
{
    frame->path = CALL_UNRECORDED;
    if (context_is_paused())
        return;
    /* A nested call would be deeper in the stack. This one is not, so longjmp left the last one. */
    if ((uintptr_t)frame >= (uintptr_t)this_thread.call_frame)
        this_thread.call = 0;
    trace_ref outer = this_thread.call;
    uint8_t outer_depth = outer ? this_thread.call_depth : 0;
    /* Calls below the deepest level are recorded at that level. */
    bool is_too_deep = outer_depth == TRACE_DEEPEST_CALL;
    trace_ref parent = is_too_deep ? ((const struct trace_call *)record_body(outer))->outer : outer;

    struct launch_key key = key_of(function, parent);
    const struct cache_entry *entry = cache_find(&key);
    struct counter counter = entry ? entry_counter(entry) : new_counter(&key, function, parent);
    if (!counter.count)
        return;
    frame->path = CALL_SLOW;
    frame->is_shared = counter.shared;
    frame->outer = outer;
    frame->outer_depth = outer_depth;
    frame->outer_frame = this_thread.call_frame;
    open_frame(frame, function, counter, outer_depth + !is_too_deep);
    frame->in_range = annotate_may_have_tool() && annotate_open_call(function->name);
    struct timeline_span span =
        timeline_is_on() ? timeline_open(counter.count) : (struct timeline_span){0};
    frame->event = span.event;
    frame->start = span.event ? span.start : ticks_now();
}

void record_call_enter(struct call_frame *frame, const struct library_function *function)
{
    frame->failed = false;
    struct launch_key key = key_of(function, 0);
    const struct cache_entry *entry = cache_find(&key);
    if (unlikely((slow_path_reasons() & (SLOW_PAUSED | SLOW_TIMELINE)) | this_thread.call) ||
        unlikely(annotate_may_have_tool() || !entry || entry->shared)) {
        enter_slowly(frame, function);
        return;
    }
    frame->path = CALL_FAST;
    open_frame(frame, function, (struct counter){.count = entry->count}, 1);
    frame->start = ticks_now();
}

/* A program that polls gets the same failure many times, so failures are cached too. */
__attribute__((noinline)) static void count_failure(const struct call_frame *frame,
                                                    status_namer *name_of)
{
    trace_ref call = ((const struct trace_cell *)frame->count)->subject;
    struct launch_key key =
        key_for(KEY_FAILURE, (uint32_t)frame->status, call, LOAD(this_thread.context));
    if (cache_count(&key))
        return;
    KEEP_CALLER_STATE();
    LOCKED();
    struct trace_failure failure = {call, define_text(name_of(frame->function, frame->status)),
                                    frame->status};
    struct counter counter =
        cache_define(&key, TRACE_FAILURE, &failure, sizeof failure, TRACE_FAILED);
    if (counter.count)
        counter_add(counter, 1);
}

ALWAYS_INLINE void add_time(const struct call_frame *frame, bool is_shared, uint64_t end)
{
    struct trace_amounts *amounts = (struct trace_amounts *)((struct trace_cell *)frame->count + 1);
    counter_add((struct counter){&amounts->ticks, .shared = is_shared},
                end > frame->start ? end - frame->start : 0);
    timer_check(end);
}

__attribute__((noinline)) static void leave_slowly(const struct call_frame *frame, uint64_t end,
                                                   status_namer *name_of)
{
    bool is_slow = frame->path == CALL_SLOW;
    if (is_slow && frame->in_range)
        annotate_close_call();
    /* In a child that was forked inside the call, the frame refers to the parent's trace. */
    if (frame->path == CALL_UNRECORDED || frame->generation != fork_generation())
        return;
    this_thread.call = is_slow ? frame->outer : 0;
    if (is_slow) {
        this_thread.call_frame = frame->outer_frame;
        this_thread.call_depth = frame->outer_depth;
        timeline_close((struct timeline_span){frame->event, frame->start});
    }
    add_time(frame, is_slow && frame->is_shared, end);
    if (frame->failed)
        count_failure(frame, name_of);
}

void record_call_leave(const struct call_frame *frame, status_namer *name_of)
{
    uint64_t end = ticks_now();
    if (unlikely(frame->path != CALL_FAST || frame->failed ||
                 frame->generation != fork_generation())) {
        leave_slowly(frame, end, name_of);
        return;
    }
    this_thread.call = 0;
    add_time(frame, false, end);
}
