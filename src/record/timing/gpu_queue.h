/* Estimates when a GPU will have finished its queued kernels, from their sampled times.
 * All times are in CPU ticks. Threads update it with no lock: a lost update only blurs it a little.
 */
#pragma once

#include "record/core/state.h"

enum {
    QUEUE_DEVICES = 16,
    QUEUE_STREAMS = 16
};

struct gpu_queue {
    uint64_t end;               /* of its last kernel; 0 if that is unknown */
    uint64_t busy, kernel_time; /* the second counts overlapping kernels twice */
    uint64_t idle_since_sample, idle_spacing;
    uint64_t stream_ends[QUEUE_STREAMS];
    uintptr_t stream_keys[QUEUE_STREAMS];
    uint64_t idle;
} __attribute__((aligned(64)));

extern HIDDEN struct gpu_queue gpu_queues[QUEUE_DEVICES];

/* Adds a kernel that was launched just now. Returns the idle gap that it ends, or 0. */
ALWAYS_INLINE uint64_t gpu_queue_add(struct gpu_queue *queue, unsigned stream, uint64_t now,
                                     uint64_t duration)
{
    uint64_t stream_end = LOAD(queue->stream_ends[stream]);
    uint64_t gpu_end = LOAD(queue->end);
    uint64_t start = stream_end > now ? stream_end : now;
    uint64_t end = start + duration;
    STORE(queue->stream_ends[stream], end);
    STORE(queue->kernel_time, LOAD(queue->kernel_time) + duration);
    if (end > gpu_end) {
        STORE(queue->busy, LOAD(queue->busy) + end - (start > gpu_end ? start : gpu_end));
        STORE(queue->end, end);
    }
    return gpu_end && now > gpu_end ? now - gpu_end : 0;
}

/* Returns the stream's number in the queue. */
unsigned gpu_queue_stream(struct gpu_queue *queue, uintptr_t stream_key);
/* Both correct the estimate with what the program found. A key of 0 stands for all streams. */
void gpu_queue_was_busy(struct gpu_queue *queue, unsigned stream, uint64_t from, uint64_t until);
void gpu_queue_is_empty(struct gpu_queue *queue, uintptr_t stream_key, uint64_t now);

/* Launches that we do not see come next, so the time until the next known one is no idle gap. */
void gpu_queues_interrupt(void);
/* Writes the sums into the trace. Needs the lock. */
void gpu_queues_publish(void);
void gpu_queues_after_fork(void);
