/* Calls into wrapped libraries. Generated code includes this beside a library's own headers. */
#pragma once

#include <stdint.h>

struct library_function {
    const char *name, *library;
};

/* Lives on the wrapper's stack while the call is under way. */
struct call_frame {
    int status; /* these two are the wrapper's to set */
    _Bool failed;
    enum {
        CALL_USUAL,
        CALL_UNUSUAL,
        CALL_UNRECORDED
    } way : 8;
    uint32_t generation;
    const struct library_function *function;
    uint64_t *count;
    uint64_t start;
    /* Only on the unusual way. */
    _Bool is_shared, in_range;
    uint8_t outer_depth;
    uint32_t outer;
    const struct call_frame *outer_frame;
    void *event;
};

typedef const char *status_namer(const struct library_function *function, int status);

void record_call_enter(struct call_frame *frame, const struct library_function *function);
void record_call_leave(const struct call_frame *frame, status_namer *name_of);
