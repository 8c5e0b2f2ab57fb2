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
    RING_BLOCK = 1024,    /* a block that is reused; it also holds GPU_BLOCK kernels */
    MOST_SLOTS = 3,       /* a base, an event and its end */
    EXACT_TICKS = 1 << 24 /* a float holds this many exactly */
};

#define RING_BYTES (sizeof(struct trace_events) + RING_BLOCK * sizeof(struct trace_tick_event))
_Static_assert(sizeof(struct trace_gpu_events) + GPU_BLOCK * sizeof(struct trace_gpu_event) <=
                   RING_BYTES,
               "a block of the ring holds either kind");

static THREAD_LOCAL struct {
    struct trace_tick_event *next, *end;
    uint64_t base;
    uint32_t block_events;
    trace_ref block;
} own;

static struct trace_gpu_event *next_gpu, *gpu_end;
static trace_ref gpu_block;
TABLE static struct index orphans;

/* With --timeline-keep newest, finished blocks wait in these queues until they are reused. */
TABLE static struct queue {
    struct index blocks; /* by their numbers */
    uint64_t oldest;
} finished[2];                                /* the CPU's and the GPU's */
static struct trace_overwritten *overwritten; /* NULL when the oldest events are kept */

void timeline_start(void)
{
    if (!process_setting(SETTING_TIMELINE))
        return;
    if (process_setting(SETTING_TIMELINE_KEEP) == KEEP_NEWEST) {
        trace_ref ref =
            append(TRACE_OVERWRITTEN, &(struct trace_overwritten){0}, sizeof *overwritten);
        overwritten = ref ? record_body(ref) : NULL;
    }
    slow_path_add(SLOW_TIMELINE);
}

void timeline_after_fork(void)
{
    memset(&own, 0, sizeof own);
    next_gpu = gpu_end = NULL;
    gpu_block = 0;
    overwritten = NULL;
    index_forget(&orphans);
    index_forget(&finished[0].blocks);
    index_forget(&finished[1].blocks);
}

static void finish_block(trace_ref *block, bool on_gpu)
{
    struct queue *queue = &finished[on_gpu];
    if (overwritten && *block)
        remember_number(&queue->blocks, digest_of_number(queue->oldest + queue->blocks.count),
                        *block);
    *block = 0;
}

static uint64_t events_in(const void *block, bool on_gpu)
{
    const struct trace_events *cpu = block;
    const struct trace_gpu_events *gpu = block;
    uint64_t count = 0;
    for (size_t i = 0; i < (on_gpu ? GPU_BLOCK : RING_BLOCK); i++)
        count += on_gpu ? gpu->events[i].time != 0 : cpu->events[i].cell > TRACE_EXACT_END;
    return count;
}

/* Empties the oldest block. CUPTI delivers kernels late and in bursts, so they must neither find
 * all blocks taken nor take them all: each side keeps a third. */
static trace_ref reuse_block(bool on_gpu)
{
    bool from_gpu = on_gpu ^ (2 * finished[on_gpu].blocks.count < finished[!on_gpu].blocks.count);
    struct queue *queue = &finished[from_gpu];
    if (!queue->blocks.count)
        return 0;
    trace_ref block = index_remove(&queue->blocks, digest_of_number(queue->oldest++)).number;
    struct trace_record *record = (struct trace_record *)record_body(block) - 1;
    overwritten->events += events_in(record + 1, from_gpu);
    memset(record + 1, 0, RING_BYTES);
    STORE(record->kind, on_gpu ? TRACE_GPU_EVENTS : TRACE_EVENTS);
    return block;
}

/* Replaces `*block`, and gives the new one's body or NULL. Needs the lock. */
static void *next_block(trace_ref *block, enum trace_kind kind, const void *head, size_t head_size,
                        size_t size)
{
    finish_block(block, kind == TRACE_GPU_EVENTS);
    /* Check under the lock, or several threads could take the counters' room. */
    if (record_has_timeline_room())
        *block = append_timeline(kind, head, head_size, overwritten ? RING_BYTES : size);
    if (!*block && overwritten) {
        *block = reuse_block(kind == TRACE_GPU_EVENTS);
        if (*block)
            memcpy(record_body(*block), head, head_size);
    }
    return *block ? record_body(*block) : NULL;
}

static void leave_block(void)
{
    LOCKED();
    finish_block(&own.block, false);
    own.next = own.end = NULL;
}

static struct trace_events *append_block(uint32_t count)
{
    LOCKED();
    static THREAD_LOCAL struct thread_cleanup cleanup;
    if (overwritten)
        thread_at_exit(&cleanup, leave_block);
    own.next = own.end = NULL;
    struct trace_thread thread = thread_describe();
    struct trace_events head = {thread.tid, thread.name, count};
    return next_block(&own.block, TRACE_EVENTS, &head, sizeof head,
                      sizeof head + count * sizeof *head.events);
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
    if (!overwritten && !record_has_timeline_room())
        return false;
    KEEP_CALLER_STATE();
    own.block_events = own.block_events ? 2 * own.block_events : FIRST_BLOCK;
    own.block_events = own.block_events < LARGEST_BLOCK ? own.block_events : LARGEST_BLOCK;
    if (overwritten)
        own.block_events = RING_BLOCK;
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
    STORE(event->offset, offset);
    STORE(event->duration_bits, duration_bits);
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
    return event;
}

struct timeline_span timeline_open(const uint64_t *count)
{
    uint64_t start = ticks_now();
    struct trace_tick_event *event = add(count, start, TRACE_STILL_OPEN);
    if (event)
        put(TRACE_EXACT_END, (uint32_t)start, start >> 32);
    return (struct timeline_span){event, start};
}

static void close_span(struct timeline_span span, uint64_t end)
{
    span.event[1].offset = (uint32_t)end;
    span.event[1].duration_bits = end >> 32;
    STORE_RELEASE(span.event->duration_bits, bits_of(span.start, end));
}

/* An open range has its start in the slot for its end, unless its block has been reused. */
static bool is_intact(struct timeline_span span)
{
    return LOAD(span.event[1].cell) == TRACE_EXACT_END &&
           LOAD(span.event[1].offset) == (uint32_t)span.start &&
           LOAD(span.event[1].duration_bits) == span.start >> 32 &&
           LOAD(span.event->duration_bits) == TRACE_STILL_OPEN;
}

void timeline_close(struct timeline_span span)
{
    if (!span.event)
        return;
    uint64_t end = ticks_now();
    if (!overwritten) {
        close_span(span, end);
    } else {
        /* No other thread can reuse the block that this one is filling. */
        bool is_own = (uintptr_t)own.end - (uintptr_t)span.event <= RING_BLOCK * sizeof *own.end;
        if (!is_own)
            record_lock();
        if (is_intact(span))
            close_span(span, end);
        if (!is_own)
            record_unlock();
    }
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
    if (next_gpu == gpu_end) {
        struct trace_gpu_events head = {.count = GPU_BLOCK};
        struct trace_gpu_events *block =
            next_block(&gpu_block, TRACE_GPU_EVENTS, &head, sizeof head,
                       sizeof head + GPU_BLOCK * sizeof event);
        next_gpu = block ? block->events : NULL;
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
