/* Measures the rate of the CPU's ticks against the monotonic clock, and writes it to the trace. */
#include "record/timing/ticks.h"

#include "record/core/define.h"
#include "record/core/process.h"

HOT_DATA uint64_t ticks_next_measurement = UINT64_MAX;
static struct trace_clock *record;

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
    ticks_next_measurement = UINT64_MAX;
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
    STORE(ticks_next_measurement, 2 * now.ticks - start.ticks);
}
