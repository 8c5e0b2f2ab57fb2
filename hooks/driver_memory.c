/* Hooks memcpys, memsets and syncs. The table says which argument is which. */
#include "copy_lists.h"
#include "hook.h"
#include "record/cuda/operations.h"
#include "record/cuda/streams.h"
#include "record/cuda/synced.h"

#define FROM(copy) ((struct memcpy_side){(copy)->srcMemoryType, (copy)->srcDevice})
#define TO(copy) ((struct memcpy_side){(copy)->dstMemoryType, (copy)->dstDevice})
#define UNIFIED(address) ((struct memcpy_side){CU_MEMORYTYPE_UNIFIED, address})

/* CUDA_MEMCPY3D_PEER has contexts where CUDA_MEMCPY3D has reserved pointers. */
_Static_assert(offsetof(CUDA_MEMCPY3D, Depth) == offsetof(CUDA_MEMCPY3D_PEER, Depth), "one layout");

#define operation_PARAMS ANY_PARAMS
#define operation_ARGS ANY_ARGS

/* This is for a memcpy whose row does not give its size or its direction. */
__attribute__((noinline)) static enum trace_operation_kind
describe_memcpy(struct operation_layout layout, uintptr_t a, uintptr_t b, uint64_t *bytes)
{
    if (layout.dimensions == 2) {
        const CUDA_MEMCPY2D *copy = (const CUDA_MEMCPY2D *)a;
        *bytes = copy->WidthInBytes * copy->Height;
        return memcpy_direction(FROM(copy), TO(copy));
    }
    if (layout.dimensions == 3) {
        const CUDA_MEMCPY3D *copy = (const CUDA_MEMCPY3D *)a;
        *bytes = copy->WidthInBytes * copy->Height * copy->Depth;
        return layout.kind == TRACE_MEMCPY_UNKNOWN ? memcpy_direction(FROM(copy), TO(copy))
                                                   : layout.kind;
    }
    return memcpy_direction(UNIFIED(b), UNIFIED(a));
}

/* A Python stack takes too long for a call that only puts work on the device into a stream. */
ALWAYS_INLINE bool may_wait(struct operation_layout layout)
{
    return layout.kind != TRACE_MEMSET && layout.kind != TRACE_MEMCPY_ON_DEVICE;
}

/* A memcpy to the host that has no stream returns when the default stream has got that far. */
__attribute__((noinline)) static void record_progress(enum trace_operation_kind kind,
                                                      struct operation_layout layout,
                                                      const uintptr_t *argument, uint64_t began)
{
    if (kind == TRACE_SYNC_EVENT)
        record_event_synced((CUevent)argument[layout.handle], began);
    else if (kind == TRACE_SYNC_DEVICE)
        record_context_synced((CUcontext)argument[layout.handle], began);
    else
        record_stream_synced(stream_resolved((CUstream)argument[layout.stream], layout.per_thread),
                             began);
}

/* All these hooks share one body, so that it stays in the CPU's caches. */
HOT_CODE __attribute__((noinline)) static int time_operation(operation_PARAMS,
                                                             struct operation_layout layout,
                                                             int (*real)(operation_PARAMS),
                                                             const char *name)
{
    const uintptr_t argument[] = {0, operation_ARGS};
    struct operation_call running =
        operation_begin(name, may_wait(layout) ? site_now() : site_without_stack());
    if (!layout.stream || layout.kind == TRACE_SYNC_STREAM)
        sync_begin(running.start);
    int result = checked_for_fault(real(operation_ARGS), name);
    uint64_t end = ticks_now();
    if (unlikely(!operation_end(running, end) || result))
        return result;

    enum trace_operation_kind kind = layout.kind;
    uint64_t bytes = argument[layout.size] * (argument[layout.rows] + !layout.rows) *
                     (layout.unit + !layout.unit);
    if (unlikely(layout.dimensions || kind == TRACE_MEMCPY_UNKNOWN))
        kind = describe_memcpy(layout, argument[1], argument[2], &bytes);
    CUstream stream = layout.stream
                          ? stream_resolved((CUstream)argument[layout.stream], layout.per_thread)
                          : NULL;
    record_operation(kind, bytes, stream, running.start, end);
    if (running.inside && end - running.start > running.inside->longest_sync_ticks)
        running.inside->longest_sync_ticks = end - running.start;
    if (kind >= TRACE_SYNC_STREAM || (kind == TRACE_MEMCPY_TO_HOST && !stream && bytes))
        record_progress(kind, layout, argument, running.start);
    return result;
}

HOT_HANDLER(operation)
{
    call.layout.per_thread = call.per_thread;
    return time_operation(operation_ARGS, call.layout, call.real, call.name);
}

#define BATCH_PARAMS                                                                           \
    const CUdeviceptr *targets, const CUdeviceptr *sources, const size_t *sizes, size_t count, \
        void *attributes, size_t *attribute_starts, size_t attribute_count
#define BATCH_ARGS targets, sources, sizes, count, attributes, attribute_starts, attribute_count

/* The time of a batch goes to its first memcpy. */
static int record_batch(struct operation_call running, int result, const CUdeviceptr *targets,
                        const CUdeviceptr *sources, const size_t *sizes, size_t count,
                        CUstream stream)
{
    uint64_t end = ticks_now();
    if (operation_end(running, end) && result == CUDA_SUCCESS)
        for (size_t i = 0; i < count; i++)
            record_operation(memcpy_direction(UNIFIED(sources[i]), UNIFIED(targets[i])), sizes[i],
                             stream, i ? end : running.start, end);
    return result;
}

#define memcpy_batch_v1_PARAMS BATCH_PARAMS, size_t *failed_index, CUstream stream
#define memcpy_batch_v1_ARGS BATCH_ARGS, failed_index, stream
HANDLER(memcpy_batch_v1)
{
    struct operation_call running = operation_begin(call.name, site_now());
    return record_batch(running, FORWARD(memcpy_batch_v1), targets, sources, sizes, count,
                        stream_resolved(stream, call.per_thread));
}

#define memcpy_batch_PARAMS BATCH_PARAMS, CUstream stream
#define memcpy_batch_ARGS BATCH_ARGS, stream
HANDLER(memcpy_batch)
{
    struct operation_call running = operation_begin(call.name, site_now());
    return record_batch(running, FORWARD(memcpy_batch), targets, sources, sizes, count,
                        stream_resolved(stream, call.per_thread));
}

static struct memcpy_side side_of(const struct box_operand *operand)
{
    return operand->type == OPERAND_IS_POINTER ? UNIFIED(operand->pointer)
                                               : (struct memcpy_side){.type = CU_MEMORYTYPE_ARRAY};
}

static int record_boxes(struct operation_call running, int result, const struct box_copy *list,
                        size_t count, CUstream stream)
{
    uint64_t end = ticks_now();
    if (!operation_end(running, end) || result)
        return result;
    for (const struct box_copy *box = list; box < list + count; box++) {
        const struct box_operand *typed =
            box->from.type == OPERAND_IS_POINTER ? &box->to : &box->from;
        uint64_t unit = typed->type == OPERAND_IS_POINTER ? 1 : array_element_bytes(typed->array);
        record_operation(memcpy_direction(side_of(&box->from), side_of(&box->to)),
                         unit * box->width * box->height * box->depth, stream,
                         box == list ? running.start : end, end);
    }
    return result;
}

#define BOXES_HANDLER(handler, count)                                           \
    HANDLER(handler)                                                            \
    {                                                                           \
        struct operation_call running = operation_begin(call.name, site_now()); \
        return record_boxes(running, FORWARD(handler), list, count,             \
                            stream_resolved(stream, call.per_thread));          \
    }

#define memcpy_box_PARAMS const struct box_copy *list, uint64_t flags, CUstream stream
#define memcpy_box_ARGS list, flags, stream
BOXES_HANDLER(memcpy_box, 1)

#define memcpy_boxes_PARAMS size_t count, memcpy_box_PARAMS
#define memcpy_boxes_ARGS count, memcpy_box_ARGS
BOXES_HANDLER(memcpy_boxes, count)

#define memcpy_boxes_v1_PARAMS \
    size_t count, const struct box_copy *list, size_t *failed_index, uint64_t flags, CUstream stream
#define memcpy_boxes_v1_ARGS count, list, failed_index, flags, stream
BOXES_HANDLER(memcpy_boxes_v1, count)

#define memcpy_fabric_PARAMS \
    size_t count, const struct fabric_copy *list, uint64_t flags, CUstream stream
#define memcpy_fabric_ARGS count, list, flags, stream
HANDLER(memcpy_fabric)
{
    struct operation_call running = operation_begin(call.name, site_now());
    int result = FORWARD(memcpy_fabric);
    uint64_t end = ticks_now();
    if (!operation_end(running, end) || result)
        return result;
    for (const struct fabric_copy *copy = list; copy < list + count; copy++)
        record_operation(
            copy->from.type == OPERAND_IS_POINTER && copy->to.type == OPERAND_IS_POINTER
                ? memcpy_direction(UNIFIED(copy->from.pointer), UNIFIED(copy->to.pointer))
                : TRACE_MEMCPY_TO_PEER,
            copy->size, stream_resolved(stream, call.per_thread),
            copy == list ? running.start : end, end);
    return result;
}

HOT_THUNK(cuMemsetD8Async, operation)
HOT_THUNK(cuMemcpyAsync, operation)
HOT_THUNK(cuMemcpyHtoDAsync_v2, operation)
HOT_THUNK(cuMemcpyDtoHAsync_v2, operation)
HOT_THUNK(cuMemcpyDtoDAsync_v2, operation)
HOT_THUNK(cuStreamSynchronize, operation)
HOT_THUNK(cuCtxSynchronize, operation)
HOT_THUNK(cuCtxSynchronize_v2, operation)

DRIVER_MEMORY_HOOKS(DRIVER_HOOK)
DRIVER_NEW_MEMCPY_HOOKS(DRIVER_HOOK)
