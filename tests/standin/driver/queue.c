/* Gives kernels a duration if STANDIN_QUEUE is set, so that streams, events and syncs take time.
 * A kernel takes (1,000 + its dynamic shared bytes) * its grid's z nanoseconds, and starts a little
 * after its launch. One that is named "...gate" takes as long as its first argument says. */
#include "driver.h"

#include <time.h>

enum {
    LAUNCH_LATENCY_NS = 4000,
    EVENT_NS = 2500,
    EMPTY_KERNEL_NS = 480,
    LONGEST_QUEUE_NS = 200000000
};

bool has_queue;
static uint64_t device_end_ns;

uint64_t queue_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void queue_wait_until(uint64_t ns)
{
    struct timespec until = {(time_t)(ns / 1000000000), (long)(ns % 1000000000)};
    while (ns > queue_now_ns() && clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL))
        continue;
}

static uint64_t add(CUstream stream, uint64_t earliest_ns, uint64_t ns)
{
    LOCK();
    stream->end_ns = (stream->end_ns > earliest_ns ? stream->end_ns : earliest_ns) + ns;
    device_end_ns = stream->end_ns > device_end_ns ? stream->end_ns : device_end_ns;
    return stream->end_ns;
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

void queue_kernel(const CUDA_KERNEL_NODE_PARAMS_v2 *params, CUstream stream)
{
    uint64_t ns = (1000 + (uint64_t)params->sharedMemBytes) * params->gridDimZ;
    if (ends_with(params->func->code.name, "gate") && params->kernelParams)
        memcpy(&ns, params->kernelParams[0], sizeof ns);
    else if (ends_with(params->func->code.name, "_empty"))
        ns = EMPTY_KERNEL_NS;
    /* Like the real one, a launch waits while the queue is full. */
    queue_wait_until(add(stream, queue_now_ns() + LAUNCH_LATENCY_NS, ns) - ns - LONGEST_QUEUE_NS);
}

uint64_t queue_event(CUstream stream)
{
    return has_queue ? add(stream, queue_now_ns(), EVENT_NS) : queue_now_ns();
}

uint64_t queue_end_ns(CUstream stream)
{
    LOCK();
    return stream ? stream->end_ns : device_end_ns;
}
