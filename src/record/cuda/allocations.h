/* Remembers each live allocation, so that its end can be taken out of the ledger.
 * Call these without the lock. Another thread may get an address as soon as it is freed, so the
 * functions for an end come before the real call. */
#pragma once

#include "record/cuda/ledger.h"

#include <cuda.h>

/* `id` is the address, or for virtual memory the handle. */
void record_allocation(const struct allocation_call *call, bool is_handle, uint64_t id);
void record_failed_allocation(const struct allocation_call *call);

/* The second takes the first one's result, and puts the allocation back if the call failed. */
struct allocation *record_free_begin(uint64_t address);
void record_free_end(struct allocation *allocation, uint64_t address, bool is_freed);

/* Virtual memory lives until its handles are released and its mappings are gone. */
void record_handle_retained(uint64_t handle, uint64_t address);
void record_handle_ending(uint64_t handle);
void record_mapping(uint64_t address, uint64_t size, uint64_t handle);
void record_mappings_ending(uint64_t address, uint64_t size);

/* These come after the real call. A context's memory ends with it, except for pools and handles. */
void record_context_freed(CUcontext context);
void record_primary(CUdevice device, CUcontext context);
/* Gives the primary context that the program last retained, or NULL. */
CUcontext primary_of(CUdevice device);

void allocations_after_fork(void);
