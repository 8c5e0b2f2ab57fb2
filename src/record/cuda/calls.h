/* Counts and times calls into wrapped libraries. Generated wrappers include this beside a library's
 * own headers, so it includes almost nothing. */
#pragma once

#include <stdint.h>

struct library_function {
    const char *name, *library;
};

/* This is on the wrapper's stack during the call. */
struct call_frame {
    int status; /* the wrapper sets this and `failed` */
    _Bool failed;
    enum {
        CALL_FAST,
        CALL_SLOW,
        CALL_UNRECORDED
    } path : 8;
    uint32_t generation;
    const struct library_function *function;
    uint64_t *count;
    uint64_t start;
    /* Only the slow path sets the rest. */
    _Bool is_shared, in_range;
    uint8_t outer_depth;
    uint32_t outer;
    const struct call_frame *outer_frame;
    void *event;
};

typedef const char *status_namer(const struct library_function *function, int status);

void record_call_enter(struct call_frame *frame, const struct library_function *function);
void record_call_leave(const struct call_frame *frame, status_namer *name_of);
