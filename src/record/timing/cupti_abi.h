/* Declares the parts of CUPTI 12 and 13 that we use. Many toolkits keep its headers outside their
 * include folder, so we do not include them. A test compares this file with both versions. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    ABI_OLDEST_VERSION = 18, /* CUDA 12.0 */
    ABI_FIRST_UNKNOWN_VERSION = 140000,
    ABI_KIND_MEMCPY = 1,
    ABI_KIND_PEER_MEMCPY = 22,
    ABI_KIND_KERNEL = 3,
    ABI_KIND_CONCURRENT_KERNEL = 10,
    ABI_FLUSH_FORCED = 1,
    ABI_DOMAIN_DRIVER = 1,
    ABI_ERROR_MULTIPLE_SUBSCRIBERS = 39,
};

/* clang-format off */
/* X(CUpti_ActivityMemcpyKind, its number, our direction). An array is on the device. */
#define ABI_MEMCPY_KINDS(X) \
    X(HTOD, 1, TO_DEVICE) X(DTOH, 2, TO_HOST) X(HTOA, 3, TO_DEVICE) X(ATOH, 4, TO_HOST) \
    X(ATOA, 5, ON_DEVICE) X(ATOD, 6, ON_DEVICE) X(DTOA, 7, ON_DEVICE) X(DTOD, 8, ON_DEVICE) \
    X(HTOH, 9, ON_HOST) X(PTOP, 10, TO_PEER)

/* X(CUpti_ActivityMemoryKind, its number, our kind of memory) */
#define ABI_MEMORY_KINDS(X) \
    X(PAGEABLE, 1, PAGEABLE) X(PINNED, 2, PINNED) X(DEVICE, 3, DEVICE) X(ARRAY, 4, DEVICE) \
    X(MANAGED, 5, MANAGED) X(DEVICE_STATIC, 6, DEVICE) X(MANAGED_STATIC, 7, MANAGED)

/* X(function, its callback id) */
#define ABI_LAUNCH_CALLBACKS(X) \
    X(cuLaunch, 115) \
    X(cuLaunchGrid, 116) \
    X(cuLaunchGridAsync, 117) \
    X(cuLaunchKernel, 307) \
    X(cuLaunchKernel_ptsz, 442) \
    X(cuLaunchCooperativeKernel, 477) \
    X(cuLaunchCooperativeKernel_ptsz, 478) \
    X(cuGraphLaunch, 514) \
    X(cuGraphLaunch_ptsz, 515) \
    X(cuLaunchKernelEx, 652) \
    X(cuLaunchKernelEx_ptsz, 653)
/* clang-format on */

/* CUpti_CallbackData */
struct abi_callback {
    uint32_t site;
    const void *unused[5];
    uint32_t context_id;
    const void *correlation_data;
    uint32_t correlation;
};

/* What every CUpti_ActivityKernel structure from version 9 (CUPTI 12) on starts with. */
struct abi_kernel {
    uint32_t kind;
    uint32_t unused[3];
    uint64_t start, end, completed;
    uint32_t device, context, stream;
    uint32_t grid[3], block[3];
    uint32_t static_shared, dynamic_shared, local_per_thread, local_total;
    uint32_t correlation;
    int64_t grid_id;
    const char *name;
};

/* What every CUpti_ActivityMemcpy and CUpti_ActivityMemcpyPtoP structure starts with. */
struct abi_memcpy {
    uint32_t kind;
    uint8_t direction, source, destination, flags;
    uint64_t bytes, start, end;
};

typedef void abi_subscriber(void *user, uint32_t domain, uint32_t id, const void *data);
typedef void abi_buffer_wanted(uint8_t **buffer, size_t *size, size_t *most_records);
typedef void abi_buffer_full(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                             size_t used);
typedef void abi_buffer_wanted_v2(uint8_t **buffer, size_t *size, size_t *most_records, void *info);
typedef void abi_buffer_full_v2(uint8_t *buffer, size_t size, size_t used, void *info);

/* X(field, symbol, parameters) */
#define ABI_FUNCTIONS(X)                                                                         \
    X(version, "cuptiGetVersion", (uint32_t *))                                                  \
    X(timestamp, "cuptiGetTimestamp", (uint64_t *))                                              \
    X(subscribe, "cuptiSubscribe", (void **, abi_subscriber *, void *))                          \
    X(unsubscribe, "cuptiUnsubscribe", (void *))                                                 \
    X(enable_callback, "cuptiEnableCallback", (uint32_t, void *, uint32_t, uint32_t))            \
    X(offer_buffers, "cuptiActivityRegisterCallbacks", (abi_buffer_wanted *, abi_buffer_full *)) \
    X(enable, "cuptiActivityEnable", (uint32_t))                                                 \
    X(disable, "cuptiActivityDisable", (uint32_t))                                               \
    X(flush, "cuptiActivityFlushAll", (uint32_t))                                                \
    X(next_record, "cuptiActivityGetNextRecord", (uint8_t *, size_t, void **))

/* Newer versions have these too. Each takes the subscriber first. */
#define ABI_V2_FUNCTIONS(X)                                                           \
    X(subscribe_v2, "cuptiSubscribe_v2", (void **, abi_subscriber *, void *, void *)) \
    X(timestamp_v2, "cuptiGetTimestamp_v2", (void *, uint64_t *))                     \
    X(offer_buffers_v2, "cuptiActivityRegisterCallbacks_v2",                          \
      (void *, abi_buffer_wanted_v2 *, abi_buffer_full_v2 *))                         \
    X(enable_v2, "cuptiActivityEnable_v2", (void *, uint32_t, void *))                \
    X(disable_v2, "cuptiActivityDisable_v2", (void *, uint32_t, void *))              \
    X(next_record_v2, "cuptiActivityGetNextRecord_v2", (void *, uint8_t *, size_t, void **))
