/* Where the calls of one linked caller go. */
#pragma once

#include <stdint.h>

/* For callers whose code lies in one range of addresses. Size 0 is unused. */
struct binding {
    uintptr_t start, size;
    void *real;
    struct binding *next;
};
