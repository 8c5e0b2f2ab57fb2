/* Copies, memsets, allocations and waits. The table says where each keeps its size and stream. */
#include "hook.h"
#include "record/cuda/operations.h"
#include "record/cuda/streams.h"

#define FROM(copy) ((struct memcpy_side){(copy)->srcMemoryType, (copy)->srcDevice})
#define TO(copy) ((struct memcpy_side){(copy)->dstMemoryType, (copy)->dstDevice})
#define UNIFIED(address) ((struct memcpy_side){CU_MEMORYTYPE_UNIFIED, address})

/* CUDA_MEMCPY3D_PEER has contexts where CUDA_MEMCPY3D has reserved pointers. */
_Static_assert(offsetof(CUDA_MEMCPY3D, Depth) == offsetof(CUDA_MEMCPY3D_PEER, Depth), "one layout");

/* None has more than six arguments, all in registers, which pass through as they are. */
#define operate_PARAMS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f
#define operate_ARGS a, b, c, d, e, f

/* For copies whose row does not say it all. */
__attribute__((noinline)) static enum trace_operation_kind
read_copy(struct operation_form form, uintptr_t a, uintptr_t b, uint64_t *bytes)
{
    if (form.dimensions == 2) {
        const CUDA_MEMCPY2D *copy = (const CUDA_MEMCPY2D *)a;
        *bytes = copy->WidthInBytes * copy->Height;
        return memcpy_direction(FROM(copy), TO(copy));
    }
    if (form.dimensions == 3) {
        const CUDA_MEMCPY3D *copy = (const CUDA_MEMCPY3D *)a;
        *bytes = copy->WidthInBytes * copy->Height * copy->Depth;
        return form.kind == TRACE_COPY_UNKNOWN ? memcpy_direction(FROM(copy), TO(copy)) : form.kind;
    }
    return memcpy_direction(UNIFIED(b), UNIFIED(a));
}

/* One body for all, so that each call keeps it in the caches for the others. */
BUSY_CODE __attribute__((noinline)) static int
operate_as(operate_PARAMS, struct operation_form form, int (*real)(operate_PARAMS))
{
    const uintptr_t argument[] = {0, operate_ARGS};
    struct operation_call under_way = operation_begin();
    int result = real(operate_ARGS);
    uint64_t end = ticks_now();
    if (unlikely(!operation_end(under_way, result)))
        return result;

    enum trace_operation_kind kind = form.kind;
    uint64_t bytes =
        argument[form.size] * (argument[form.rows] + !form.rows) * (form.unit + !form.unit);
    if (unlikely(form.dimensions || kind == TRACE_COPY_UNKNOWN))
        kind = read_copy(form, argument[1], argument[2], &bytes);
    CUstream stream =
        form.stream ? stream_resolved((CUstream)argument[form.stream], form.per_thread) : NULL;
    record_operation(kind, bytes, stream, under_way.start, end);
    return result;
}

HOT_HANDLER(operate)
{
    call.form.per_thread = call.per_thread;
    return operate_as(operate_ARGS, call.form, call.real);
}

#define BATCH_PARAMS                                                                           \
    const CUdeviceptr *targets, const CUdeviceptr *sources, const size_t *sizes, size_t count, \
        void *attributes, size_t *attribute_starts, size_t attribute_count
#define BATCH_ARGS targets, sources, sizes, count, attributes, attribute_starts, attribute_count

/* A batch's time goes to its first copy. */
static int batch_copied(struct operation_call under_way, int result, const CUdeviceptr *targets,
                        const CUdeviceptr *sources, const size_t *sizes, size_t count,
                        CUstream stream)
{
    uint64_t end = ticks_now();
    if (operation_end(under_way, result))
        for (size_t i = 0; i < count; i++)
            record_operation(memcpy_direction(UNIFIED(sources[i]), UNIFIED(targets[i])), sizes[i],
                             stream, i ? end : under_way.start, end);
    return result;
}

#define copy_batch_v1_PARAMS BATCH_PARAMS, size_t *culprit, CUstream stream
#define copy_batch_v1_ARGS BATCH_ARGS, culprit, stream
HANDLER(copy_batch_v1)
{
    struct operation_call under_way = operation_begin();
    return batch_copied(under_way, FORWARD(copy_batch_v1), targets, sources, sizes, count,
                        stream_resolved(stream, call.per_thread));
}

#define copy_batch_PARAMS BATCH_PARAMS, CUstream stream
#define copy_batch_ARGS BATCH_ARGS, stream
HANDLER(copy_batch)
{
    struct operation_call under_way = operation_begin();
    return batch_copied(under_way, FORWARD(copy_batch), targets, sources, sizes, count,
                        stream_resolved(stream, call.per_thread));
}

BUSY_THUNK(cuMemsetD8Async, operate)
BUSY_THUNK(cuMemcpyAsync, operate)
BUSY_THUNK(cuMemcpyHtoDAsync_v2, operate)
BUSY_THUNK(cuMemcpyDtoHAsync_v2, operate)
BUSY_THUNK(cuMemcpyDtoDAsync_v2, operate)
BUSY_THUNK(cuStreamSynchronize, operate)
BUSY_THUNK(cuCtxSynchronize, operate)
BUSY_THUNK(cuCtxSynchronize_v2, operate)

DRIVER_MEMORY_HOOKS(DRIVER_HOOK)
