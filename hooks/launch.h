/* What the driver's and the runtime's launch hooks share. */
#pragma once

#include "hook.h"
#include "record/launch.h"

/* The body of a launch handler; the arguments after `handler` describe a struct launch. */
#define COUNT_LAUNCH(handler, ...)                                \
    struct launch launch = {__VA_ARGS__};                         \
    launch.stream = stream_meant(launch.stream, call.per_thread); \
    struct launch_call under_way = launch_begin(launch);          \
    return launch_end(under_way, launch, FORWARD(handler))
