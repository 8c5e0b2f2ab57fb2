/* Records memcpys, memsets, allocations and syncs: their count, bytes and time on the CPU. */
#include "record/cuda/operations.h"

#include "record/core/cache.h"
#include "record/core/caller_state.h"
#include "record/core/context.h"
#include "record/core/lock.h"
#include "record/core/process.h"
#include "record/core/timer.h"
#include "record/cuda/driver.h"
#include "record/cuda/streams.h"
#include "record/stacks/stack.h"
#include "record/timing/sampling.h"
#include "record/timing/timeline.h"

ALWAYS_INLINE bool is_sync(enum trace_operation_kind kind)
{
    return kind == TRACE_SYNC_STREAM || kind == TRACE_SYNC_EVENT || kind == TRACE_SYNC_DEVICE;
}

/* Whether the thread launched anything since its last such call. This separates the syncs of a
 * training loop from those of a program that copies its weights one by one. */
ALWAYS_INLINE bool follows_launches(enum trace_operation_kind kind)
{
    static THREAD_LOCAL uint32_t launches_at_last[2];
    uint32_t launches = calls_recorded(FAMILY_LAUNCH);
    if ((!is_sync(kind) && kind != TRACE_MEMCPY_TO_HOST) ||
        launches_at_last[is_sync(kind)] == launches)
        return false;
    launches_at_last[is_sync(kind)] = launches;
    return true;
}

ALWAYS_INLINE void add(struct counter counter, enum trace_operation_kind kind, uint64_t bytes,
                       uint64_t start, uint64_t end)
{
    struct trace_amounts *amounts =
        (struct trace_amounts *)((struct trace_cell *)counter.count + 1);
    counter_add((struct counter){&amounts->bytes, .shared = counter.shared}, bytes);
    counter_add((struct counter){&amounts->ticks, .shared = counter.shared},
                end > start ? end - start : 0);
    if (follows_launches(kind))
        counter_add((struct counter){&amounts->after_launches, .shared = counter.shared}, 1);
    counter_add(counter, 1);
}

static struct counter counter_of(enum trace_operation_kind kind, trace_ref context)
{
    struct launch_key key = key_for(KEY_OPERATION, kind, 0, context);
    const struct cache_entry *entry = cache_find(&key);
    if (entry)
        return entry_counter(entry);
    struct trace_operation operation = {kind};
    LOCKED();
    return cache_define(&key, TRACE_OPERATION, &operation, sizeof operation, TRACE_OPERATED);
}

__attribute__((noinline)) static void record_slowly(enum trace_operation_kind kind, uint64_t bytes,
                                                    CUstream stream, uint64_t start, uint64_t end)
{
    if (context_is_paused() || !process_record())
        return;
    KEEP_CALLER_STATE();
    if (stream && stream_is_capturing(stream))
        return;
    struct counter counter = counter_of(kind, stack_context(process_setting(SETTING_STACKS)));
    if (counter.count)
        add(counter, kind, bytes, start, end);
    if (timeline_is_on())
        timeline_add(counter.count, start, end);
}

HOT_CODE void record_operation(enum trace_operation_kind kind, uint64_t bytes, CUstream stream,
                               uint64_t start, uint64_t end)
{
    timer_check(end);
    struct launch_key key = key_for(KEY_OPERATION, kind, 0, LOAD(this_thread.context));
    const struct cache_entry *entry =
        slow_path_reasons() & ~(SLOW_GPU_TIME | SLOW_RANGES) ? NULL : cache_find(&key);
    if (likely(entry))
        add(entry_counter(entry), kind, bytes, start, end);
    else
        record_slowly(kind, bytes, stream, start, end);
    if (unlikely(this_thread.sampled_cell) && (is_sync(kind) || kind == TRACE_MEMCPY_TO_HOST))
        sampling_after_wait(kind, bytes, stream, start, end);
}

/* Gives 1 for device memory, 0 for host memory, and -1 when the driver does not say. */
static int is_on_device(struct memcpy_side side)
{
    /* Unlike cuPointerGetAttribute, this does not fail on plain host memory: it gives type 0. */
    CUpointer_attribute wanted = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = side.type == CU_MEMORYTYPE_UNIFIED ? 0 : side.type;
    if (side.type == CU_MEMORYTYPE_UNIFIED &&
        !ASK(pointer_attributes, 1, &wanted, &(void *){&type}, side.address))
        return -1;
    return type != 0 && type != CU_MEMORYTYPE_HOST;
}

enum trace_operation_kind memcpy_direction(struct memcpy_side from, struct memcpy_side to)
{
    static const enum trace_operation_kind kinds[2][2] = {
        {TRACE_MEMCPY_ON_HOST, TRACE_MEMCPY_TO_DEVICE},
        {TRACE_MEMCPY_TO_HOST, TRACE_MEMCPY_ON_DEVICE}};
    int error_number = errno;
    int source = is_on_device(from);
    int target = is_on_device(to);
    errno = error_number;
    return source < 0 || target < 0 ? TRACE_MEMCPY_UNKNOWN : kinds[source][target];
}

static unsigned channel_bytes(CUarray_format format)
{
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
    case CU_AD_FORMAT_UNORM_INT8X1 ... CU_AD_FORMAT_UNORM_INT8X4:
    case CU_AD_FORMAT_SNORM_INT8X1 ... CU_AD_FORMAT_SNORM_INT8X4:
        return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
    case CU_AD_FORMAT_UNORM_INT16X1 ... CU_AD_FORMAT_UNORM_INT16X4:
    case CU_AD_FORMAT_SNORM_INT16X1 ... CU_AD_FORMAT_SNORM_INT16X4:
        return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return 4;
    default:
        return 0;
    }
}

uint64_t array_element_bytes(CUarray array)
{
    KEEP_CALLER_STATE();
    CUDA_ARRAY3D_DESCRIPTOR form;
    return ASK(array_form, &form, array) && channel_bytes(form.Format)
               ? (uint64_t)channel_bytes(form.Format) * form.NumChannels
               : 1;
}
