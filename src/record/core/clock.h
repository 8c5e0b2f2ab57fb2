/* Reads the wall clock, the monotonic clock and the CPU's tick counter. */
#pragma once

#include "base/clock.h"
#include "base/compiler.h"

/* This is several times faster than clock_gettime. The trace holds the rate of the ticks. */
ALWAYS_INLINE uint64_t ticks_now(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
}

/* One moment on all three clocks. */
struct moment {
    uint64_t ticks, monotonic_ns, wall_ns;
};

/* Takes the best of three tries, since an interrupt may come between two readings. */
static inline struct moment moment_now(void)
{
    struct moment best = {0};
    uint64_t shortest = UINT64_MAX;
    for (int i = 0; i < 3; i++) {
        uint64_t before = ticks_now();
        uint64_t ns = clock_ns(CLOCK_MONOTONIC);
        uint64_t span = ticks_now() - before;
        if (span <= shortest) {
            shortest = span;
            best = (struct moment){before + span / 2, ns, 0};
        }
    }
    best.wall_ns = clock_ns(CLOCK_REALTIME);
    return best;
}
