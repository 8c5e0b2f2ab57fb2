/* Keeps the rate of the CPU's ticks in the trace, so that readers can turn ticks into time. */
#pragma once

#include "record/core/clock.h"

void ticks_start(void);
void ticks_after_fork(void);
/* This is safe in a signal handler. */
void ticks_measure_rate(void);
void ticks_on_timer(uint64_t now_ns);

/* These need an open trace. */
uint64_t ticks_to_ns(uint64_t ticks);
uint64_t ticks_of_ns(uint64_t ns);
uint64_t ticks_to_wall_ns(uint64_t ticks);
