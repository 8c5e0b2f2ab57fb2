/* --gpu-time: our turn as CUPTI's one client, which ends as soon as anyone else wants it. */
#pragma once

#include <stdbool.h>

/* Gives a function of the CUPTI copy to use, or NULL when there is none. */
typedef void *cupti_finder(const char *symbol);

/* Once CUDA is initialised. Calls after the first do nothing. */
void cupti_start(cupti_finder *find);
/* Before any call of the program's own that would set CUPTI up. */
void cupti_yield(void);
void cupti_forget(void);
