/* What the files of the stand-in CUPTI share. */
#pragma once

#include "../driver/observer.h"

#include <cupti.h>
#include <stdbool.h>

#define API __attribute__((visibility("default"))) CUptiResult

/* callbacks.c */

extern __thread uint32_t correlation;
extern __thread bool is_in_resource_callback;

/* Starts to watch the driver; false where it is not the stand-in. */
bool attach(void);

/* activity.c */

void activity_launching(void);
void activity_kernel(const struct observed_kernel *kernel);
void activity_memcpy(struct observed_memcpy copy);
void activity_context_ended(CUcontext context);
void activity_stop(void);
