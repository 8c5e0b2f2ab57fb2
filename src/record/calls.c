#include "record/calls.h"

#include "record/annotate.h"
#include "record/cache.h"
#include "record/context.h"
#include "record/define.h"
#include "record/guest.h"
#include "record/process.h"
#include "record/ticks.h"
#include "record/timeline.h"

/* The launch cache serves here too: no launch, range, stack or operation has these blocks. */
#define CALL_BLOCK (UINT64_MAX - 1)
#define FAILURE_BLOCK (UINT64_MAX - 2)

/* Never followed, only compared: longjmp may have left it. */
static THREAD_LOCAL const struct call_frame *innermost;
static THREAD_LOCAL uint8_t depth;

static struct counter counter_of(const struct launch_key *key, enum trace_kind kind,
                                 const void *subject, size_t size, enum trace_outcome outcome)
{
    uint32_t epoch = LOAD(shared_state.epoch);
    record_lock();
    struct counter counter = counter_in_context(
        (struct trace_cell){.subject = define(kind, subject, size),
                            .context = context_in_phase(LOAD(this_thread.context)),
                            .outcome = outcome});
    record_unlock();
    if (counter.count)
        cache_add(key, counter, epoch, false);
    return counter;
}

static trace_ref text_ref(const char *text)
{
    LOCKED();
    return define_text(text);
}

__attribute__((noinline)) static struct counter
new_counter(const struct launch_key *key, const struct library_function *function, trace_ref outer)
{
    /* A neighbour may call a library from inside something that we call. */
    if (record_lock_is_ours() || !process_record())
        return (struct counter){0};
    KEEP_HOST_STATE();
    __atomic_fetch_or(&shared_state.detour, DETOUR_CALLS, __ATOMIC_SEQ_CST);
    struct trace_call call = {outer, text_ref(function->name), text_ref(function->library)};
    struct counter counter = counter_of(key, TRACE_CALL, &call, sizeof call, TRACE_CALLED);
    if (!counter.count)
        tally(TRACE_TALLY_LOST_CALLS, 1);
    return counter;
}

/* Counted on the way in, so that a call that never returns is in the trace. */
void record_call_enter(struct call_frame *frame, const struct library_function *function)
{
    frame->failed = false;
    frame->depth = 0;
    uint32_t detour = LOAD(shared_state.detour);
    if (unlikely(detour & DETOUR_PAUSED))
        return;
    /* An inner call is deeper in the stack. */
    if (unlikely(this_thread.call && (uintptr_t)frame >= (uintptr_t)innermost))
        this_thread.call = 0;
    trace_ref outer = this_thread.call;
    uint8_t outer_depth = outer ? depth : 0;
    /* Past the deepest level, calls stand side by side. */
    trace_ref parent = unlikely(outer_depth >= TRACE_DEEPEST_CALL)
                           ? ((const struct trace_call *)record_body(outer))->outer
                           : outer;

    struct launch_key key = {.handle = (uintptr_t)function,
                             .block_xy = CALL_BLOCK,
                             .shared_and_context = pair_of(parent, LOAD(this_thread.context))};
    const struct cache_entry *entry = cache_find(&key);
    struct counter counter = likely(entry) ? (struct counter){entry->count, entry->shared}
                                           : new_counter(&key, function, parent);
    if (unlikely(!counter.count))
        return;
    counter_add(counter, 1);

    frame->count = counter.count;
    frame->is_shared = counter.shared;
    frame->function = function;
    frame->generation = process_generation();
    frame->outer = outer;
    frame->outer_frame = innermost;
    frame->depth = outer_depth + 1;
    frame->call = this_thread.call = ((const struct trace_cell *)counter.count)->subject;
    innermost = frame;
    depth = frame->depth < TRACE_DEEPEST_CALL ? frame->depth : TRACE_DEEPEST_CALL;
    frame->in_range = unlikely(annotate_may_have_tool()) && annotate_open_call(function->name);
    frame->event = NULL;
    if (unlikely(detour & DETOUR_TIMELINE)) {
        struct timeline_span span = timeline_open(counter.count);
        frame->event = span.event;
        frame->start = span.start;
    }
    if (likely(!frame->event))
        frame->start = ticks_now();
}

/* Polling fails over and over, so this is cached too. */
__attribute__((noinline)) static void count_failure(const struct call_frame *frame,
                                                    status_namer *name_of)
{
    struct launch_key key = {.handle = (uint32_t)frame->status,
                             .block_xy = FAILURE_BLOCK,
                             .shared_and_context = pair_of(frame->call, LOAD(this_thread.context))};
    if (cache_count(&key))
        return;
    KEEP_HOST_STATE();
    struct trace_failure failure = {frame->call, text_ref(name_of(frame->function, frame->status)),
                                    frame->status};
    struct counter counter =
        counter_of(&key, TRACE_FAILURE, &failure, sizeof failure, TRACE_FAILED);
    if (counter.count)
        counter_add(counter, 1);
}

void record_call_leave(const struct call_frame *frame, status_namer *name_of)
{
    if (unlikely(!frame->depth))
        return;
    uint64_t end = ticks_now();
    if (unlikely(frame->in_range))
        annotate_close_call();
    /* In a child that was forked inside the call, the frame is about its parent's trace. */
    if (unlikely(frame->generation != process_generation()))
        return;
    this_thread.call = frame->outer;
    innermost = frame->outer_frame;
    depth = frame->depth - 1;

    struct trace_amounts *amounts = (struct trace_amounts *)((struct trace_cell *)frame->count + 1);
    counter_add((struct counter){&amounts->ticks, frame->is_shared},
                end > frame->start ? end - frame->start : 0);
    ticks_keep_rate(end);
    if (unlikely(frame->event))
        timeline_close((struct timeline_span){frame->event, frame->start});
    if (unlikely(frame->failed))
        count_failure(frame, name_of);
}
