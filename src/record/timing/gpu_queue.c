/* Estimates when a GPU will have finished its queued kernels, from their sampled times. */
#include "record/timing/gpu_queue.h"

#include "record/timing/busy_time.h"
#include "record/timing/ticks.h"

#include <string.h>

struct gpu_queue gpu_queues[QUEUE_DEVICES];

void gpu_queues_after_fork(void)
{
    for (struct gpu_queue *queue = gpu_queues; queue < gpu_queues + QUEUE_DEVICES; queue++)
        if (queue->stream_keys[0])
            memset(queue, 0, sizeof *queue);
}

unsigned gpu_queue_stream(struct gpu_queue *queue, uintptr_t stream_key)
{
    unsigned oldest = 0;
    for (unsigned i = 0; i < QUEUE_STREAMS; i++) {
        if (LOAD(queue->stream_keys[i]) == stream_key)
            return i;
        if (LOAD(queue->stream_ends[i]) < LOAD(queue->stream_ends[oldest]))
            oldest = i;
    }
    STORE(queue->stream_keys[oldest], stream_key);
    return oldest;
}

void gpu_queue_was_busy(struct gpu_queue *queue, unsigned stream, uint64_t from, uint64_t until)
{
    uint64_t end = LOAD(queue->end);
    if (!end || end >= until)
        return;
    STORE(queue->busy, LOAD(queue->busy) + until - (from > end ? from : end));
    STORE(queue->stream_ends[stream], until);
    STORE(queue->end, until);
}

static void reduce(uint64_t *sum, uint64_t amount)
{
    uint64_t before = LOAD(*sum);
    STORE(*sum, before > amount ? before - amount : 0);
}

void gpu_queue_is_empty(struct gpu_queue *queue, uintptr_t stream_key, uint64_t now)
{
    uint64_t end = LOAD(queue->end);
    if (end <= now)
        return;
    uint64_t new_end = now;
    for (unsigned i = 0; i < QUEUE_STREAMS; i++) {
        uint64_t stream_end = LOAD(queue->stream_ends[i]);
        if (stream_end > now && (!stream_key || LOAD(queue->stream_keys[i]) == stream_key)) {
            reduce(&queue->kernel_time, stream_end - now);
            STORE(queue->stream_ends[i], now);
        } else if (stream_end > new_end) {
            new_end = stream_end;
        }
    }
    reduce(&queue->busy, end > new_end ? end - new_end : 0);
    STORE(queue->end, new_end);
}

void gpu_queues_interrupt(void)
{
    for (struct gpu_queue *queue = gpu_queues; queue < gpu_queues + QUEUE_DEVICES; queue++)
        if (LOAD(queue->end))
            STORE(queue->end, 0);
}

/* The trace's sums only grow. After a correction they wait for ours to catch up. */
static void raise_to(uint64_t *sum, uint64_t value)
{
    if (value > *sum)
        STORE(*sum, value);
}

void gpu_queues_publish(void)
{
    for (int32_t device = 0; device < QUEUE_DEVICES; device++) {
        const struct gpu_queue *queue = &gpu_queues[device];
        uint64_t end = LOAD(queue->end);
        struct trace_device_time *time = end ? device_time_of(device) : NULL;
        if (!time)
            continue;
        raise_to(&time->busy_ns, ticks_to_ns(LOAD(queue->busy)));
        raise_to(&time->kernel_ns, ticks_to_ns(LOAD(queue->kernel_time)));
        STORE(time->last_end_ns, ticks_to_wall_ns(end));
    }
}
