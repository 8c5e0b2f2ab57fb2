/* Measures the rate of the CPU's ticks against the monotonic clock, and writes it to the trace. */
#include "record/timing/ticks.h"

#include "record/core/define.h"
#include "record/core/process.h"

static struct trace_clock *record;
static double ns_per_tick = 1;

void ticks_start(void)
{
    struct trace_clock clock = {process_started().wall_ns, process_started().ticks, 0};
    trace_ref ref = append(TRACE_CLOCK, &clock, sizeof clock);
    STORE_RELEASE(record, ref ? record_body(ref) : NULL);
    ticks_measure_rate();
}

void ticks_after_fork(void)
{
    record = NULL;
}

void ticks_measure_rate(void)
{
    struct trace_clock *clock = LOAD_ACQUIRE(record);
    struct moment start = process_started();
    struct moment now = moment_now();
    if (!clock || now.ticks <= start.ticks)
        return;
    double rate =
        (double)(now.monotonic_ns - start.monotonic_ns) / (double)(now.ticks - start.ticks);
    __atomic_store(&clock->ns_per_tick, &rate, __ATOMIC_RELAXED);
    __atomic_store(&ns_per_tick, &rate, __ATOMIC_RELAXED);
}

void ticks_on_timer(UNUSED uint64_t now_ns)
{
    ticks_measure_rate();
}

static double rate_now(void)
{
    double rate;
    __atomic_load(&ns_per_tick, &rate, __ATOMIC_RELAXED);
    return rate > 0 ? rate : 1;
}

uint64_t ticks_to_ns(uint64_t ticks)
{
    return (uint64_t)((double)ticks * rate_now());
}

uint64_t ticks_of_ns(uint64_t ns)
{
    return (uint64_t)((double)ns / rate_now());
}

uint64_t ticks_to_wall_ns(uint64_t ticks)
{
    uint64_t now = ticks_now();
    uint64_t wall_ns = clock_ns(CLOCK_REALTIME);
    return ticks > now ? wall_ns + ticks_to_ns(ticks - now) : wall_ns - ticks_to_ns(now - ticks);
}
