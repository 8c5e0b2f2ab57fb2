/* Records how far each stream and CUDA context is known to have got. Whatever is in doubt here
 * leaves launches unfinished, so that a faulting kernel is always among them. */
#include "record/cuda/synced.h"

#include "record/core/budget.h"
#include "record/core/cache.h"
#include "record/core/caller_state.h"
#include "record/core/clock.h"
#include "record/core/define.h"
#include "record/core/fork.h"
#include "record/cuda/driver.h"
#include "record/cuda/streams.h"

#include <sys/syscall.h>
#include <unistd.h>

enum {
    EVENT_BITS = 12,
    LONGEST_CHAIN_OF_WAITS = 16
};

/* Where each event was last recorded. One that loses its place here finishes nothing. */
static struct event {
    CUevent handle;
    trace_ref stream;
    uint32_t generation;
    uint64_t began, returned;
} events[1 << EVENT_BITS];

static struct budget records = {.free = 512, .step = 16};

void synced_after_fork(void)
{
    records.used = 0;
}

/* All but `context` are 0 for a whole context. */
struct owner {
    uint64_t context, stream_id;
    uint32_t stream_kind, tid;
};

static trace_ref record_of(struct owner owner)
{
    LOCKED();
    trace_ref ref = memo_get(MEMO_SYNCED, &owner, sizeof owner);
    if (ref || !owner.context || record_fullness() >= 0.5 ||
        !budget_admits_after(&records, digest_of(&owner, sizeof owner, 0), 1))
        return ref;
    ref = append(TRACE_SYNCED, &(struct trace_synced){0}, sizeof(struct trace_synced));
    return ref && memo_set(MEMO_SYNCED, &owner, sizeof owner, ref) ? ref : 0;
}

static struct owner owner_of(CUstream stream, struct trace_stream about)
{
    CUcontext context = NULL;
    bool is_known = about.kind == TRACE_STREAM_CREATED
                        ? ASK(stream_context, stream, &context)
                        : about.kind != TRACE_STREAM_OTHER && ASK(current_context, &context);
    return (struct owner){is_known ? (uintptr_t)context : 0, about.id, about.kind,
                          about.kind == TRACE_STREAM_PER_THREAD ? syscall(SYS_gettid) : 0};
}

void synced_describe(struct trace_last_launch *launch, CUstream stream, struct trace_stream about)
{
    struct owner owner = owner_of(stream, about);
    launch->stream = record_of(owner);
    launch->cuda_context = record_of((struct owner){.context = owner.context});
}

static trace_ref record_of_stream(CUstream stream)
{
    struct launch_key key = key_for(KEY_SYNCED, 0, 0, 0);
    key.stream = stream_key(stream);
    const struct cache_entry *entry = cache_find(&key);
    if (likely(entry))
        return entry_value(entry);
    fork_check();
    if (!record_header() || record_lock_is_ours())
        return 0;
    KEEP_CALLER_STATE();
    uint32_t epoch = LOAD(shared_state.epoch);
    trace_ref ref = record_of(owner_of(stream, stream_describe(stream)));
    if (ref)
        cache_add_value(&key, ref, epoch, false);
    return ref;
}

/* After a fault, a reset would let syncs succeed and hide its kernel. */
static void advance(trace_ref ref, uint64_t ticks, unsigned depth)
{
    struct trace_synced *synced = ref ? record_body(ref) : NULL;
    if (!synced || ticks <= synced->ticks || LOAD(record_header()->tallies[TRACE_TALLY_FAULT]))
        return;
    STORE(synced->ticks, ticks);
    for (struct trace_stream_wait *wait = synced->waits; wait < synced->waits + TRACE_STREAM_WAITS;
         wait++) {
        if (wait->other && wait->since_ticks < ticks && depth < LONGEST_CHAIN_OF_WAITS) {
            trace_ref other = wait->other;
            wait->other = 0;
            advance(other, wait->other_ticks, depth + 1);
        }
    }
}

void record_stream_synced(CUstream stream, uint64_t began)
{
    trace_ref ref = record_of_stream(stream);
    LOCKED();
    advance(ref, began, 0);
}

/* Another thread's launch that returned by then was a blocking one too, and has finished. */
void record_launch_finished(CUstream stream, uint64_t end)
{
    record_stream_synced(stream, end + 1);
}

void record_context_synced(CUcontext context, uint64_t began)
{
    KEEP_CALLER_STATE();
    if (!context && !ASK(current_context, &context))
        return;
    struct owner owner = {.context = (uintptr_t)context};
    LOCKED();
    advance(memo_get(MEMO_SYNCED, &owner, sizeof owner), began, 0);
}

static struct event *place_of(CUevent handle)
{
    return &events[(uintptr_t)handle * 0x9e3779b97f4a7c15U >> (64 - EVENT_BITS)];
}

/* A call that began before the event's last record returned may have seen an earlier record. */
static const struct event *event_seen_by(CUevent handle, uint64_t began)
{
    const struct event *event = place_of(handle);
    return event->handle == handle && event->stream && event->generation == fork_generation() &&
                   event->returned <= began
               ? event
               : NULL;
}

void record_event(CUevent handle, CUstream stream, uint64_t began)
{
    trace_ref ref = stream_is_capturing(stream) ? 0 : record_of_stream(stream);
    LOCKED();
    *place_of(handle) = (struct event){handle, ref, fork_generation(), began, ticks_now()};
}

void record_event_ending(CUevent handle)
{
    LOCKED();
    if (place_of(handle)->handle == handle)
        place_of(handle)->stream = 0;
}

void record_event_synced(CUevent handle, uint64_t began)
{
    LOCKED();
    const struct event *event = event_seen_by(handle, began);
    if (event)
        advance(event->stream, event->began, 0);
}

/* The oldest waits stay, as they are the next to end. A newer one replaces the newest. */
static struct trace_stream_wait *place_for_wait(struct trace_synced *synced, trace_ref other)
{
    struct trace_stream_wait *best = synced->waits;
    for (struct trace_stream_wait *wait = synced->waits; wait < synced->waits + TRACE_STREAM_WAITS;
         wait++) {
        if (!wait->other)
            return wait;
        if ((wait->other == other) != (best->other == other)
                ? wait->other == other
                : wait->since_ticks > best->since_ticks)
            best = wait;
    }
    return best;
}

void record_event_wait(CUevent handle, CUstream stream, uint64_t began)
{
    trace_ref ref = stream_is_capturing(stream) ? 0 : record_of_stream(stream);
    LOCKED();
    const struct event *event = ref ? event_seen_by(handle, began) : NULL;
    if (event && event->stream != ref)
        *place_for_wait(record_body(ref), event->stream) =
            (struct trace_stream_wait){event->stream, 0, event->began, ticks_now()};
}
