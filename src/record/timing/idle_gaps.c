/* Finds each GPU's busy time and idle gaps from kernels that CUPTI reports in any order.
 * Each thread has buffers of its own, so a later buffer may fill a gap that an earlier one left. */
#include "record/timing/idle_gaps.h"

#include "base/vector.h"
#include "record/core/define.h"
#include "record/core/timer.h"
#include "record/timing/busy_time.h"

enum {
    MOST_DEVICES = 64,
    MOST_GAPS = 1 << 16,
    GAPS_AT_A_TIME = 256
};

/* The first gap starts at 0 and the last ends at UINT64_MAX. Neither is idle time. */
struct gap {
    uint64_t from_ns, to_ns;
    trace_ref cell, context; /* of the launch that ended it */
};

/* This replaces a gap's cell, so that no part of it is published twice. */
#define PUBLISHED UINT32_MAX

TABLE static struct gpu {
    VECTOR(struct gap) gaps; /* in order */
    size_t published;        /* no gap before this one is left to publish */
    struct trace_device_time *time;
} gpus[MOST_DEVICES];

static void publish_next(struct gpu *gpu)
{
    struct gap *gap = &gpu->gaps.items[gpu->published++];
    struct trace_timed_place *place = gap->cell && gap->cell != PUBLISHED && gap->from_ns
                                          ? timed_place_of(gap->cell, gap->context)
                                          : NULL;
    if (place) {
        place->idle_ns += gap->to_ns - gap->from_ns;
        place->gaps++;
    }
    gap->cell = PUBLISHED;
}

/* Puts `count` gaps in the place of those from `first` up to `end`. */
static bool replace(struct gpu *gpu, size_t first, size_t end, const struct gap *gaps, size_t count)
{
    size_t after = gpu->gaps.count - end;
    if (count > end - first && !vector_push(&gpu->gaps))
        return false;
    memmove(gpu->gaps.items + first + count, gpu->gaps.items + end, after * sizeof *gaps);
    memcpy(gpu->gaps.items + first, gaps, count * sizeof *gaps);
    gpu->gaps.count = first + count + after;
    gpu->published = gpu->published < first ? gpu->published : first;
    return true;
}

static size_t first_gap_ending_after(const struct gpu *gpu, uint64_t ns)
{
    size_t low = 0;
    size_t high = gpu->gaps.count - 1;
    if (gpu->gaps.items[high].from_ns <= ns)
        return high;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (gpu->gaps.items[middle].to_ns > ns)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Takes the kernel's time out of the gaps. Returns how much of it was in a gap. */
static uint64_t fill(struct gpu *gpu, struct kernel_run run)
{
    const struct gap *gaps = gpu->gaps.items;
    size_t first = first_gap_ending_after(gpu, run.start_ns);
    size_t end = first;
    uint64_t ns = 0;
    for (; end < gpu->gaps.count && gaps[end].from_ns < run.end_ns; end++)
        ns += (gaps[end].to_ns < run.end_ns ? gaps[end].to_ns : run.end_ns) -
              (gaps[end].from_ns > run.start_ns ? gaps[end].from_ns : run.start_ns);
    if (end == first)
        return 0;
    struct gap rest[2];
    size_t count = 0;
    trace_ref cell = gaps[first].cell == PUBLISHED ? PUBLISHED : run.cell;
    if (gaps[first].from_ns < run.start_ns)
        rest[count++] = (struct gap){gaps[first].from_ns, run.start_ns, cell, run.context};
    if (gaps[end - 1].to_ns > run.end_ns) {
        rest[count] = gaps[end - 1];
        rest[count++].from_ns = run.end_ns;
    }
    return replace(gpu, first, end, rest, count) ? ns : 0;
}

void idle_gaps_add(struct kernel_run run)
{
    if (run.device < 0 || run.device >= MOST_DEVICES || run.start_ns >= run.end_ns ||
        run.end_ns == UINT64_MAX)
        return;
    struct gpu *gpu = &gpus[run.device];
    if (!gpu->gaps.count && !replace(gpu, 0, 0, &(struct gap){.to_ns = UINT64_MAX}, 1))
        return;
    /* The oldest gaps go in small steps, so that the lock is never held for long. */
    if (gpu->gaps.count >= MOST_GAPS / 2 && gpu->published < MOST_GAPS / 4)
        publish_next(gpu);
    if (gpu->gaps.count >= MOST_GAPS && gpu->published >= MOST_GAPS / 4) {
        size_t published = gpu->published - MOST_GAPS / 4;
        replace(gpu, 0, MOST_GAPS / 4, &(struct gap){0}, 0);
        gpu->published = published;
    }
    uint64_t busy_ns = fill(gpu, run);
    if (run.is_ignored || !(gpu->time || (gpu->time = device_time_of(run.device))))
        return;
    gpu->time->busy_ns += busy_ns;
    gpu->time->kernel_ns += run.end_ns - run.start_ns;
    if (run.end_ns > gpu->time->last_end_ns)
        gpu->time->last_end_ns = run.end_ns;
}

/* Returns whether there are more to publish. */
static bool publish_some(struct gpu *gpu, uint64_t before_ns, size_t most)
{
    LOCKED();
    for (; gpu->published < gpu->gaps.count && gpu->gaps.items[gpu->published].to_ns < before_ns;
         publish_next(gpu))
        if (!most--)
            return true;
    return false;
}

void idle_gaps_publish(uint64_t before_ns)
{
    for (struct gpu *gpu = gpus; gpu < gpus + MOST_DEVICES; gpu++)
        for (size_t most = 0; publish_some(gpu, before_ns, most); most = GAPS_AT_A_TIME)
            timer_check(ticks_now());
}
