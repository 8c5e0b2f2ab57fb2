/* Defines the handlers that the driver's and the runtime's launch hooks share. */
#pragma once

#include "hook.h"
#include "record/cuda/launch.h"

/* clang-format off */

#define DESCRIBE_LAUNCH(...) \
    struct launch launch = {__VA_ARGS__}; \
    launch.stream = stream_resolved(launch.stream, call.per_thread)

/* Defines a handler. The further arguments fill a struct launch. The slow path is a function of its
 * own, which keeps the fast path short. */
#define LAUNCH_HANDLER(handler, ...) \
    __attribute__((noinline)) static int handler##_slow_path(handler##_PARAMS, void *real, const char *name, bool per_thread) \
    { \
        struct call call = {real, name, .per_thread = per_thread}; \
        DESCRIBE_LAUNCH(__VA_ARGS__); \
        struct launch_call running = launch_begin(&launch, name); \
        return launch_end(running, &launch, FORWARD(handler)); \
    } \
    HOT_HANDLER(handler) \
    { \
        DESCRIBE_LAUNCH(__VA_ARGS__); \
        struct fast_launch fast = {0}; \
        if (unlikely(!launch_is_fast(launch, &fast))) \
            return handler##_slow_path(handler##_ARGS, call.real, call.name, call.per_thread); \
        uint32_t calls_before = calls_recorded(FAMILY_LAUNCH); \
        return launch_end_fast(fast, calls_before, launch, FORWARD(handler)); \
    }

/* clang-format on */
