/* Joins CUPTI's kernel records to the launches that we counted, by their correlation ids. */
#pragma once

#include "record/core/state.h"
#include "record/timing/cupti_abi.h"

/* `to_epoch_ns` turns CUPTI's times into the trace's. */
void gpu_time_begin(uint64_t to_epoch_ns);
void gpu_time_end(void);

static inline bool gpu_time_is_on(void)
{
    return LOAD(shared_state.detour) & DETOUR_GPU_TIME;
}

/* For the launch that this thread has just made. `count` is its counter and `event` its timeline
 * event; either may be NULL. Takes a lock of its own. */
void gpu_time_expect(const uint64_t *count, const void *event, bool is_graph);
/* The same for one that is not to be timed. */
void gpu_time_ignore(bool is_graph);

/* False in a signal handler that has interrupted us with a lock held. */
bool gpu_time_can_take_records(void);
void gpu_time_add(const struct abi_kernel *kernel);
/* After each buffer, and after the last: adds the records that came before their launch. */
void gpu_time_settle(bool is_last);
