/* Copies, memsets, allocations and waits: how many, how many bytes, and how long the host stood. */
#pragma once

#include "record/timing/ticks.h"

#include <cuda.h>

struct operation_call {
    uint64_t start;
    uint32_t ticket;
};

ALWAYS_INLINE struct operation_call operation_begin(void)
{
    return (struct operation_call){ticks_now(), call_ticket(FAMILY_OPERATION)};
}

/* True when this hook is to record the call. */
ALWAYS_INLINE bool operation_end(struct operation_call call, int result)
{
    return call_is_innermost(FAMILY_OPERATION, call.ticket) && result == CUDA_SUCCESS;
}

/* `stream` is NULL for a call that no capture can take. */
void record_operation(enum trace_operation_kind kind, uint64_t bytes, CUstream stream,
                      uint64_t start, uint64_t end);

/* One end of a copy. With CU_MEMORYTYPE_UNIFIED, the driver is asked what the address is. */
struct memcpy_side {
    CUmemorytype type;
    CUdeviceptr address;
};

enum trace_operation_kind memcpy_direction(struct memcpy_side from, struct memcpy_side to);
