#include "record/timing/ticks.h"

#include "record/core/define.h"
#include "record/core/process.h"

enum {
    READING_TRIES = 3
};

struct reading {
    uint64_t ticks, steady_ns;
};

BUSY_DATA uint64_t ticks_next_measurement = UINT64_MAX;
static struct reading origin;
static uint64_t origin_ns;
static struct trace_clock *record;

/* The best of a few, since an interrupt may fall between the two clocks. */
static struct reading read_both(void)
{
    struct reading best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int i = 0; i < READING_TRIES; i++) {
        uint64_t before = ticks_now();
        uint64_t ns = clock_steady_ns();
        uint64_t span = ticks_now() - before;
        if (span <= narrowest) {
            narrowest = span;
            best = (struct reading){before + span / 2, ns};
        }
    }
    return best;
}

void ticks_start(void)
{
    record = NULL;
    ticks_next_measurement = UINT64_MAX;
    origin = read_both();
    origin_ns = clock_now_ns();
}

void ticks_define(void)
{
    struct trace_clock clock = {.at_ns = origin_ns, .at_ticks = origin.ticks};
    trace_ref ref = append(TRACE_CLOCK, &clock, sizeof clock);
    __atomic_store_n(&record, ref ? record_body(ref) : NULL, __ATOMIC_RELEASE);
    ticks_measure_rate();
}

void ticks_measure_rate(void)
{
    struct trace_clock *clock = __atomic_load_n(&record, __ATOMIC_ACQUIRE);
    struct reading now = read_both();
    if (!clock || now.ticks <= origin.ticks)
        return;
    double rate = (double)(now.steady_ns - origin.steady_ns) / (double)(now.ticks - origin.ticks);
    __atomic_store(&clock->ns_per_tick, &rate, __ATOMIC_RELAXED);
    __atomic_store_n(&ticks_next_measurement, 2 * now.ticks - origin.ticks, __ATOMIC_RELAXED);
}
