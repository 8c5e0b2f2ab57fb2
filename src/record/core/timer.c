/* Calls the features' on_timer in the first CUDA call of each second. */
#include "record/core/timer.h"

#include "record/core/caller_state.h"
#include "record/core/feature.h"
#include "record/core/lock.h"
#include "record/core/process.h"

void timer_start(void)
{
    STORE(shared_state.timer_ticks, 0);
}

void timer_after_fork(void)
{
    shared_state.timer_ticks = UINT64_MAX;
}

/* In a young process the timer also fires whenever the age has doubled, since the rate of the ticks
 * is not well known yet. */
static uint64_t next_ticks(struct moment start, struct moment now)
{
    uint64_t age_ns = now.monotonic_ns - start.monotonic_ns;
    uint64_t left_ns = SECOND_NS - now.wall_ns % SECOND_NS;
    double share = left_ns < age_ns ? (double)left_ns / (double)age_ns : 1;
    return now.ticks + (now.ticks > start.ticks
                            ? (uint64_t)(share * (double)(now.ticks - start.ticks))
                            : left_ns / 64);
}

void timer_fire(void)
{
    /* A signal handler or a forwarding driver may call CUDA while we are in here. */
    static THREAD_LOCAL volatile bool is_firing;
    if (is_firing || record_lock_is_ours() || !process_record())
        return;
    KEEP_CALLER_STATE();
    is_firing = true;
    struct moment now = moment_now();
    for (const struct feature *feature = features; feature->name; feature++)
        if (feature->on_timer)
            feature->on_timer(now.wall_ns);
    STORE(shared_state.timer_ticks, next_ticks(process_started(), now));
    is_firing = false;
}
