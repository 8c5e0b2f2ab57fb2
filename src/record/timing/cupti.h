/* Runs CUPTI for --gpu-time. CUPTI takes one client, so we stop as soon as another one wants it. */
#pragma once

/* Gives a function of the CUPTI copy to use, or NULL when there is none. */
typedef void *cupti_finder(const char *symbol);

/* Call it once CUDA is initialised. Calls after the first do nothing. */
void cupti_start(cupti_finder *find);
/* Call it before the program makes any call that sets CUPTI up. */
void cupti_yield(void);
/* Call it before a context ends, or its records would be lost. CUPTI forbids a flush in its own
 * callback for that event. */
void cupti_flush(void);
void cupti_after_fork(void);
