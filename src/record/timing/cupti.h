/* Runs CUPTI for --gpu-time. CUPTI takes one client, so we stop as soon as another one wants it. */
#pragma once

#include "record/timing/cupti_abi.h"

#include <stdbool.h>

/* Gives a function of the CUPTI copy to use, or NULL when there is none. */
typedef void *cupti_finder(const char *symbol);

/* Call it once CUDA is initialised. Calls after the first do nothing. */
void cupti_start(cupti_finder *find);
/* Call it before the program makes any call that sets CUPTI up. */
void cupti_yield(void);
/* Tells whether we ever were CUPTI's client. */
bool cupti_has_subscribed(void);
/* Once we have registered buffer callbacks of version 1, CUPTI rejects those of version 2 for good.
 * This serves the next client's through version 1. Returns false if we are not the cause. */
bool cupti_relay_buffers(abi_buffer_wanted_v2 *wanted, abi_buffer_full_v2 *full);
/* Call it before a context ends, or its records would be lost. CUPTI forbids a flush in its own
 * callback for that event. */
void cupti_flush(void);
void cupti_after_fork(void);
