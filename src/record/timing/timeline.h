/* Writes every event with its time for --timeline, into blocks that each belong to one thread. */
#pragma once

#include "record/core/state.h"

void timeline_start(void);
void timeline_after_fork(void);

static inline bool timeline_is_on(void)
{
    return slow_path_reasons() & SLOW_TIMELINE;
}

/* `count` is the event's counter, which says what it was. Gives NULL when there is no room. This
 * and the next two take the lock only for a new block, or to end a range in one that may be reused.
 */
struct trace_tick_event *timeline_add(const uint64_t *count, uint64_t start, uint64_t end);

/* An open range. Its end is written later, so one that never ends is still in the timeline. */
struct timeline_span {
    struct trace_tick_event *event;
    uint64_t start;
};

struct timeline_span timeline_open(const uint64_t *count);
void timeline_close(struct timeline_span span);

/* These need the lock. An orphan is a range that outlives the thread that started it. */
void timeline_keep_orphan(struct digest id, struct timeline_span span);
void timeline_close_orphan(struct digest id);
void timeline_add_gpu(struct trace_gpu_event event);
