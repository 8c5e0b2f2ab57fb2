/* Matches CUPTI's kernel records with the launches that we counted, by their correlation ids. */
#pragma once

#include "record/core/state.h"
#include "record/timing/cupti_abi.h"

/* Sets SLOW_GPU_TIME. `to_epoch_ns` turns CUPTI's times into the trace's. */
void gpu_time_begin(uint64_t to_epoch_ns);

static inline bool gpu_time_is_on(void)
{
    return slow_path_reasons() & SLOW_GPU_TIME;
}

/* Expects a record for this thread's last launch. `count` is its counter and `event` its timeline
 * event; either may be NULL. Takes a lock of its own. */
void gpu_time_expect(const uint64_t *count, const void *event, bool is_graph);
/* The same, but the record will be dropped. */
void gpu_time_ignore(bool is_graph);

/* This is false in a signal handler that has interrupted us with a lock held. */
bool gpu_time_can_take_records(void);
/* Call it before each buffer. It moves the queued launches to our tables, a few at a time. */
void gpu_time_take_launches(void);
void gpu_time_add(const struct abi_kernel *kernel);
/* One with no times only shows that memcpys are being timed. */
void gpu_time_add_memcpy(const struct abi_memcpy *copy);
/* Call it after each buffer. It adds the records that arrived before their launch was counted. */
void gpu_time_add_early(bool is_last);
/* Records the idle gaps. Unless CUPTI has delivered everything, the newest wait for late kernels.
 */
void gpu_time_after_flush(bool has_everything);
