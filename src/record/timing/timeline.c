#include "record/timing/timeline.h"

#include "record/core/caller_state.h"
#include "record/core/define.h"
#include "record/timing/ticks.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

/* Small at first, since a thread that ends leaves the rest of its block unused. */
enum {
    FIRST_BLOCK = 16,
    LARGEST_BLOCK = 4096,
    GPU_BLOCK = 512,
    MOST_SLOTS = 3,       /* a base, an event and its end */
    EXACT_TICKS = 1 << 24 /* what a float holds */
};

static THREAD_LOCAL struct {
    struct trace_tick_event *next, *end;
    uint64_t base;
    uint32_t block_events;
} own;

static struct trace_gpu_event *next_gpu, *gpu_end;
TABLE static struct index orphans;

void timeline_forget(void)
{
    memset(&own, 0, sizeof own);
    next_gpu = gpu_end = NULL;
    index_forget(&orphans);
}

static struct trace_events *append_block(uint32_t count)
{
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    LOCKED();
    /* Threads that all saw room could together take what is left for the counters. */
    if (!record_has_timeline_room())
        return NULL;
    struct trace_events head = {(uint32_t)syscall(SYS_gettid), define_text(name), count};
    trace_ref block = append_timeline(TRACE_EVENTS, &head, sizeof head,
                                      sizeof head + count * sizeof *head.events);
    return block ? record_body(block) : NULL;
}

/* All at once, the pages cost less than a fault for each. A kernel that cannot do it says so. */
static void bring_in(void *start, void *end)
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
        bring_in(own.next, own.end);
    return true;
}

/* The first word is stored last, and says that the event is whole. */
static struct trace_tick_event *put(trace_ref cell, uint32_t offset, uint32_t duration_bits)
{
    struct trace_tick_event *event = own.next++;
    event->offset = offset;
    event->duration_bits = duration_bits;
    __atomic_store_n(&event->cell, cell, __ATOMIC_RELEASE);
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
    /* Rounded, a long event would reach into the next one. */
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
    __atomic_store_n(&span.event->duration_bits, bits_of(span.start, end), __ATOMIC_RELEASE);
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
    __atomic_store_n(&next_gpu++->time, time, __ATOMIC_RELEASE);
}
