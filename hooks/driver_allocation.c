/* Hooks allocations, frees and the mappings of virtual memory, for the memory ledger. */
#include "hook.h"
#include "record/core/caller_state.h"
#include "record/cuda/allocations.h"
#include "record/cuda/driver.h"
#include "record/cuda/operations.h"
#include "record/cuda/streams.h"
#include "wrappers.h"

/* Who called the shared runtime, which would otherwise seem to allocate everything. */
static THREAD_LOCAL const void *runtime_caller;

static struct allocation_call describe(struct call call, struct operation_call running,
                                       enum trace_allocation_kind kind, uint64_t bytes)
{
    return (struct allocation_call){
        call.name, runtime_caller ?: call.caller, running.site, kind, .device = -1, .bytes = bytes};
}

static CUstream stream_in(struct call call, const uintptr_t *argument)
{
    return call.layout.stream
               ? stream_resolved((CUstream)argument[call.layout.stream], call.per_thread)
               : NULL;
}

static enum trace_allocation_kind kind_in(struct operation_layout layout)
{
    return layout.kind == TRACE_ALLOCATE_PINNED    ? TRACE_ALLOCATION_PINNED
           : layout.kind == TRACE_ALLOCATE_MANAGED ? TRACE_ALLOCATION_MANAGED
           : layout.stream                         ? TRACE_ALLOCATION_POOL
                                                   : TRACE_ALLOCATION_PLAIN;
}

/* The first argument gets the address. In a pitched allocation, the second gets the pitch. */
#define allocate_PARAMS ANY_PARAMS
#define allocate_ARGS ANY_ARGS
HANDLER(allocate)
{
    const uintptr_t argument[] = {0, allocate_ARGS};
    struct operation_call running = operation_begin(call.name, site_now());
    int result = FORWARD(allocate);
    uint64_t end = ticks_now();
    if (!operation_end(running, end) || (result && result != CUDA_ERROR_OUT_OF_MEMORY))
        return result;

    KEEP_CALLER_STATE();
    CUstream stream = stream_in(call, argument);
    uint64_t rows = call.layout.rows ? argument[call.layout.rows] : 1;
    uint64_t bytes = argument[call.layout.size] * rows;
    struct allocation_call asked = describe(call, running, kind_in(call.layout), bytes);
    /* A graph allocates the memory of its captured calls only when it runs. */
    if (stream && stream_is_capturing(stream))
        return result;
    asked.device = stream ? stream_describe(stream).device : driver_context_device(NULL);
    if (result) {
        record_failed_allocation(&asked);
        return result;
    }
    if (call.layout.rows)
        asked.bytes = *(const size_t *)b * rows;
    record_allocation(&asked, false, bytes ? *(const uint64_t *)a : 0);
    record_operation(call.layout.kind, bytes, stream, running.start, end);
    return result;
}

#define create_memory_PARAMS                                                                  \
    CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *properties, \
        unsigned long long flags
#define create_memory_ARGS handle, size, properties, flags
HANDLER(create_memory)
{
    struct operation_call running = operation_begin(call.name, site_now());
    int result = FORWARD(create_memory);
    uint64_t end = ticks_now();
    if (!operation_end(running, end) || (result && result != CUDA_ERROR_OUT_OF_MEMORY))
        return result;
    bool is_on_host = properties->location.type > CU_MEM_LOCATION_TYPE_DEVICE;
    struct allocation_call asked = describe(
        call, running, is_on_host ? TRACE_ALLOCATION_PINNED : TRACE_ALLOCATION_VIRTUAL, size);
    asked.device = properties->location.id;
    if (result) {
        record_failed_allocation(&asked);
    } else {
        record_allocation(&asked, true, *handle);
        record_operation(TRACE_ALLOCATE_DEVICE, size, NULL, running.start, end);
    }
    return result;
}

/* A free may wait for the GPU. One that is ordered in a stream does not. */
#define free_memory_PARAMS ANY_PARAMS
#define free_memory_ARGS ANY_ARGS
HANDLER(free_memory)
{
    CUstream stream = stream_in(call, (const uintptr_t[]){0, free_memory_ARGS});
    struct allocation *allocation = record_free_begin(a);
    struct operation_call running =
        operation_begin(call.name, stream ? site_without_stack() : site_now());
    int result = FORWARD(free_memory);
    uint64_t end = ticks_now();
    record_free_end(allocation, a, result == CUDA_SUCCESS);
    if (operation_end(running, end) && result == CUDA_SUCCESS)
        record_operation(call.layout.kind, 0, stream, running.start, end);
    return result;
}

/* A driver that forwards to another passes two hooks, and a handle must lose only one use. */
#define release_memory_PARAMS CUmemGenericAllocationHandle handle
#define release_memory_ARGS handle
HANDLER(release_memory)
{
    static THREAD_LOCAL bool is_inside;
    if (!is_inside)
        record_handle_ending(handle);
    is_inside = true;
    struct operation_call running = operation_begin(call.name, site_without_stack());
    int result = FORWARD(release_memory);
    uint64_t end = ticks_now();
    is_inside = false;
    if (operation_end(running, end) && result == CUDA_SUCCESS)
        record_operation(TRACE_FREE_DEVICE, 0, NULL, running.start, end);
    return result;
}

DRIVER_ALLOCATION_HOOKS(DRIVER_HOOK)

#define map_memory_PARAMS                                                                 \
    CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle handle, \
        unsigned long long flags
#define map_memory_ARGS address, size, offset, handle, flags
WRAPPED_HANDLER(map_memory, (void)0, record_mapping(address, size, handle))

#define unmap_memory_PARAMS CUdeviceptr address, size_t size
#define unmap_memory_ARGS address, size
WRAPPED_HANDLER(unmap_memory, record_mappings_ending(address, size), (void)0)

#define retain_memory_PARAMS CUmemGenericAllocationHandle *handle, void *address
#define retain_memory_ARGS handle, address
WRAPPED_HANDLER(retain_memory, (void)0, record_handle_retained(*handle, (uintptr_t)address))

/* On a full GPU, the context itself is the first thing that does not fit. */
#define retain_primary_PARAMS CUcontext *context, CUdevice device
#define retain_primary_ARGS context, device
HANDLER(retain_primary)
{
    call.real = wrappers_around(call.name, call.real);
    int result = FORWARD_WAITING(retain_primary);
    if (result == CUDA_SUCCESS)
        record_primary(device, *context);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        record_failed_allocation(&(struct allocation_call){call.name, call.caller, site_now(),
                                                           TRACE_ALLOCATION_PLAIN, device, 0});
    return result;
}

DRIVER_MAPPING_HOOKS(DRIVER_HOOK)

#define runtime_allocate_PARAMS ANY_PARAMS
#define runtime_allocate_ARGS ANY_ARGS
HANDLER(runtime_allocate)
{
    const void *outer = runtime_caller;
    runtime_caller = outer ?: call.caller;
    call.real = wrappers_around(call.name, call.real);
    int result = FORWARD(runtime_allocate);
    runtime_caller = outer;
    return result;
}

#define RUNTIME_HOOK(symbol, handler, since) TOOLKIT_HOOK(symbol, handler, "libcudart")
RUNTIME_ALLOCATION_HOOKS(RUNTIME_HOOK)
