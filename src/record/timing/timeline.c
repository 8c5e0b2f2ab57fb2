/* Writes every event with its time for --timeline, into blocks that each belong to one thread. */
#include "record/timing/timeline.h"

#include "record/core/caller_state.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "record/core/thread.h"
#include "record/timing/ticks.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

/* Blocks are small at first, since a thread that ends leaves the rest of its block unused. */
enum {
    FIRST_BLOCK = 16,
    LARGEST_BLOCK = 4096,
    GPU_BLOCK = 512,
    MOST_SLOTS = 3,       /* a base, an event and its end */
    EXACT_TICKS = 1 << 24 /* a float holds this many exactly */
};

static THREAD_LOCAL struct {
    struct trace_tick_event *next, *end;
    uint64_t base;
    uint32_t block_events;
} own;

static struct trace_gpu_event *next_gpu, *gpu_end;
TABLE static struct index orphans;

void timeline_start(void)
{
    if (process_setting(SETTING_TIMELINE))
        slow_path_add(SLOW_TIMELINE);
}

void timeline_after_fork(void)
{
    memset(&own, 0, sizeof own);
    next_gpu = gpu_end = NULL;
    index_forget(&orphans);
}

static struct trace_events *append_block(uint32_t count)
{
    LOCKED();
    /* Check again under the lock, or several threads could take the counters' room. */
    if (!record_has_timeline_room())
        return NULL;
    struct trace_thread thread = thread_describe();
    struct trace_events head = {thread.tid, thread.name, count};
    trace_ref block = append_timeline(TRACE_EVENTS, &head, sizeof head,
                                      sizeof head + count * sizeof *head.events);
    return block ? record_body(block) : NULL;
}

/* This is faster than a page fault for each page. On an older Linux it fails harmlessly. */
static void prefault(void *start, void *end)
{
    char *page = (char *)start - (uintptr_t)start % (uintptr_t)getpagesize();
    madvise(page, (char *)end - page, MADV_WILLNEED);
    madvise(page, (char *)end - page, MADV_POPULATE_WRITE);
}

__attribute__((noinline)) static bool take_block(void)
{
    if (!record_has_timeline_room())
        return false;
    KEEP_CALLER_STATE();
    own.block_events = own.block_events ? 2 * own.block_events : FIRST_BLOCK;
    own.block_events = own.block_events < LARGEST_BLOCK ? own.block_events : LARGEST_BLOCK;
    struct trace_events *block = append_block(own.block_events);
    if (!block)
        return false;
    own.next = block->events;
    own.end = own.next + own.block_events;
    own.base = 0;
    if (own.block_events == LARGEST_BLOCK)
        prefault(own.next, own.end);
    return true;
}

/* The first word is stored last, and tells readers that the event is complete. */
static struct trace_tick_event *put(trace_ref cell, uint32_t offset, uint32_t duration_bits)
{
    struct trace_tick_event *event = own.next++;
    event->offset = offset;
    event->duration_bits = duration_bits;
    STORE_RELEASE(event->cell, cell);
    return event;
}

static uint32_t bits_of(uint64_t start, uint64_t end)
{
    float duration = (float)(end > start ? (int64_t)(end - start) : 0);
    uint32_t bits;
    memcpy(&bits, &duration, sizeof bits);
    return bits;
}

ALWAYS_INLINE struct trace_tick_event *add(const uint64_t *count, uint64_t start,
                                           uint32_t duration_bits)
{
    if (unlikely(!count || (own.end - own.next < MOST_SLOTS && !take_block()))) {
        tally(TRACE_TALLY_LOST_EVENTS, 1);
        return NULL;
    }
    if (unlikely(!own.base || start - own.base > UINT32_MAX)) {
        own.base = start;
        put(TRACE_NEW_BASE, (uint32_t)start, start >> 32);
    }
    return put(record_offset_of(count) / TRACE_ALIGN, start - own.base, duration_bits);
}

struct trace_tick_event *timeline_add(const uint64_t *count, uint64_t start, uint64_t end)
{
    struct trace_tick_event *event = add(count, start, bits_of(start, end));
    /* A long event's rounded duration could overlap the next event, so we store its exact end. */
    if (unlikely((int64_t)(end - start) > EXACT_TICKS) && event)
        put(TRACE_EXACT_END, (uint32_t)end, end >> 32);
    ticks_keep_rate(end);
    return event;
}

struct timeline_span timeline_open(const uint64_t *count)
{
    uint64_t start = ticks_now();
    struct trace_tick_event *event = add(count, start, TRACE_STILL_OPEN);
    if (event)
        put(TRACE_EXACT_END, 0, 0);
    ticks_keep_rate(start);
    return (struct timeline_span){event, start};
}

void timeline_close(struct timeline_span span)
{
    if (!span.event)
        return;
    uint64_t end = ticks_now();
    span.event[1].offset = (uint32_t)end;
    span.event[1].duration_bits = end >> 32;
    STORE_RELEASE(span.event->duration_bits, bits_of(span.start, end));
    ticks_keep_rate(end);
}

void timeline_keep_orphan(struct digest id, struct timeline_span span)
{
    union index_value *value = span.event ? index_add(&orphans, id) : NULL;
    if (value && !value->pointer)
        value->pointer = malloc(sizeof span);
    if (value && value->pointer)
        memcpy(value->pointer, &span, sizeof span);
}

void timeline_close_orphan(struct digest id)
{
    struct timeline_span *span = index_remove(&orphans, id).pointer;
    if (span)
        timeline_close(*span);
    free(span);
}

void timeline_add_gpu(struct trace_gpu_event event)
{
    if (next_gpu == gpu_end && record_has_timeline_room()) {
        struct trace_gpu_events head = {.count = GPU_BLOCK};
        trace_ref block = append_timeline(TRACE_GPU_EVENTS, &head, sizeof head,
                                          sizeof head + GPU_BLOCK * sizeof event);
        next_gpu = block ? ((struct trace_gpu_events *)record_body(block))->events : NULL;
        gpu_end = block ? next_gpu + GPU_BLOCK : NULL;
    }
    if (next_gpu == gpu_end || !event.time) {
        tally(TRACE_TALLY_LOST_EVENTS, 1);
        return;
    }
    trace_ref time = event.time;
    event.time = 0;
    *next_gpu = event;
    STORE_RELEASE(next_gpu++->time, time);
}
