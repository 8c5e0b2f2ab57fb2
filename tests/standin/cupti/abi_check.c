/* Compiles only where the preload's own spelling of CUPTI agrees with this version's headers. */
#include "record/timing/cupti_abi.h"

#include <cupti.h>

#if CUPTI_API_VERSION >= 130500
typedef CUpti_ActivityKernel13 kernel_record;
typedef CUpti_ActivityMemcpy7 memcpy_record;
#elif CUPTI_API_VERSION >= 130000
typedef CUpti_ActivityKernel10 kernel_record;
typedef CUpti_ActivityMemcpy6 memcpy_record;
#else
typedef CUpti_ActivityKernel9 kernel_record;
typedef CUpti_ActivityMemcpy5 memcpy_record;
#endif
typedef CUpti_ActivityMemcpyPtoP4 peer_record;

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours " is " #theirs)
#define FIELD(our_type, ours, their_type, theirs)                 \
    SAME(offsetof(our_type, ours), offsetof(their_type, theirs)); \
    SAME(sizeof(__typeof__(((our_type *)0)->ours)), sizeof(__typeof__(((their_type *)0)->theirs)))
#define KERNEL(ours, theirs) FIELD(struct abi_kernel, ours, kernel_record, theirs)

_Static_assert(CUPTI_API_VERSION >= ABI_OLDEST_VERSION &&
                   CUPTI_API_VERSION < ABI_FIRST_UNKNOWN_VERSION,
               "a version that the preload takes");
SAME(CUDA_VERSION / 1000, CUPTI_MAJOR);

SAME(ABI_KIND_KERNEL, CUPTI_ACTIVITY_KIND_KERNEL);
SAME(ABI_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
SAME(ABI_FLUSH_FORCED, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
SAME(ABI_DOMAIN_DRIVER, CUPTI_CB_DOMAIN_DRIVER_API);
SAME(ABI_ERROR_MULTIPLE_SUBSCRIBERS, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);

#define X(function, id) SAME(id, CUPTI_DRIVER_TRACE_CBID_##function);
ABI_LAUNCH_CALLBACKS(X)
#undef X

FIELD(struct abi_callback, site, CUpti_CallbackData, callbackSite);
FIELD(struct abi_callback, context_id, CUpti_CallbackData, contextUid);
FIELD(struct abi_callback, correlation_data, CUpti_CallbackData, correlationData);
FIELD(struct abi_callback, correlation, CUpti_CallbackData, correlationId);

SAME(ABI_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY);
SAME(ABI_KIND_PEER_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2);
#define X(theirs, number, ours) SAME(number, CUPTI_ACTIVITY_MEMCPY_KIND_##theirs);
ABI_MEMCPY_KINDS(X)
#undef X
#define X(theirs, number, ours) SAME(number, CUPTI_ACTIVITY_MEMORY_KIND_##theirs);
ABI_MEMORY_KINDS(X)
#undef X

#define MEMCPY(ours, theirs)                               \
    FIELD(struct abi_memcpy, ours, memcpy_record, theirs); \
    FIELD(struct abi_memcpy, ours, peer_record, theirs)
MEMCPY(kind, kind);
MEMCPY(direction, copyKind);
MEMCPY(source, srcKind);
MEMCPY(destination, dstKind);
MEMCPY(bytes, bytes);
MEMCPY(start, start);
MEMCPY(end, end);

KERNEL(kind, kind);
KERNEL(start, start);
KERNEL(end, end);
KERNEL(completed, completed);
KERNEL(device, deviceId);
KERNEL(context, contextId);
KERNEL(stream, streamId);
KERNEL(grid[0], gridX);
KERNEL(grid[1], gridY);
KERNEL(grid[2], gridZ);
KERNEL(block[0], blockX);
KERNEL(block[1], blockY);
KERNEL(block[2], blockZ);
KERNEL(static_shared, staticSharedMemory);
KERNEL(dynamic_shared, dynamicSharedMemory);
KERNEL(local_per_thread, localMemoryPerThread);
KERNEL(local_total, localMemoryTotal);
KERNEL(correlation, correlationId);
KERNEL(grid_id, gridId);
KERNEL(name, name);
