/* Records memcpys, memsets, allocations and syncs: their count, bytes and time on the CPU. */
#pragma once

#include "record/core/clock.h"
#include "record/cuda/thread_calls.h"

#include <cuda.h>

struct operation_call {
    uint64_t start;
    uint32_t calls_before;
    struct trace_site site;
    struct trace_thread_call *inside;
};

ALWAYS_INLINE struct operation_call operation_begin(const char *name, struct trace_site site)
{
    uint64_t start = ticks_now();
    return (struct operation_call){start, calls_recorded(FAMILY_OPERATION), site,
                                   thread_call_enter(name, site, start)};
}

/* Returns true when this hook must record the call. */
ALWAYS_INLINE bool operation_end(struct operation_call call, uint64_t end)
{
    thread_call_leave(call.inside, end);
    return call_is_innermost(FAMILY_OPERATION, call.calls_before);
}

/* `stream` is NULL for a call that has none. */
void record_operation(enum trace_operation_kind kind, uint64_t bytes, CUstream stream,
                      uint64_t start, uint64_t end);

/* The source or target of a memcpy. For CU_MEMORYTYPE_UNIFIED we ask the driver where it is. */
struct memcpy_side {
    CUmemorytype type;
    CUdeviceptr address;
};

enum trace_operation_kind memcpy_direction(struct memcpy_side from, struct memcpy_side to);
/* Gives 1 for a compressed or video format, and when the driver does not say. */
uint64_t array_element_bytes(CUarray array);
