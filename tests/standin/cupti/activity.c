/*
 * The stand-in CUPTI's records. A kernel takes 1,000 ns, one more for each byte of dynamic
 * shared memory, and whatever standinSlowDown adds. One whose name starts with "endless" never
 * finishes, and the record of one that starts with "lost" is dropped. A memcpy takes 1 ns for each
 * byte, and 4 with pageable memory.
 *
 * With STANDIN_QUEUE, a kernel takes as long as in the driver's queue.c, streams overlap, and a
 * record is complete only once its end has passed. Otherwise it is complete at once.
 *
 * As in the real CUPTI, a buffer goes to whoever registered last, even if another client gave it.
 * Full buffers are delivered by a thread of its own, which a forked child lacks.
 * STANDIN_CUPTI_NO_THREAD leaves that thread out.
 */
#include "standin.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#if CUPTI_API_VERSION >= 130000
typedef CUpti_ActivityKernel10 kernel_record;
typedef CUpti_ActivityMemcpy6 memcpy_record;
#else
typedef CUpti_ActivityKernel9 kernel_record;
typedef CUpti_ActivityMemcpy5 memcpy_record;
#endif

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)

struct buffer {
    uint8_t *bytes;
    size_t size, used;
    uint64_t complete_at;
    bool is_due;
    struct buffer *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static struct buffer *oldest, *filling;
static bool enabled, has_memcpys, stopped, has_worker, is_delivering, is_real_time;
static uint64_t extra_ns, stream_clocks[64];

/* Every record gets the room of a kernel's. */
union record {
    kernel_record kernel;
    memcpy_record copy;
};

static uint64_t now_ns(void)
{
    uint64_t now;
    cuptiGetTimestamp(&now);
    return now;
}

static bool is_complete(const struct buffer *buffer)
{
    return !buffer->complete_at || buffer->complete_at <= now_ns();
}

__attribute__((visibility("default"))) void standinSlowDown(uint64_t ns)
{
    extra_ns = ns;
}

/* With the lock, which it gives up meanwhile. */
static void deliver(struct buffer **link)
{
    struct buffer *buffer = *link;
    *link = buffer->next;
    if (buffer == filling)
        filling = NULL;
    for (size_t at = 0; is_real_time && at < buffer->used; at += sizeof(union record)) {
        kernel_record *record = (kernel_record *)(buffer->bytes + at);
        if (record->kind != CUPTI_ACTIVITY_KIND_MEMCPY && record->end > now_ns())
            record->start = record->end = 0;
    }
    is_delivering = true;
    pthread_mutex_unlock(&lock);
    complete(NULL, 0, buffer->bytes, buffer->size, buffer->used);
    free(buffer);
    pthread_mutex_lock(&lock);
    is_delivering = false;
    pthread_cond_broadcast(&changed);
}

static bool worker_has_work(void)
{
    return has_worker && oldest && oldest->is_due && is_complete(oldest) && !LOAD(stopped);
}

static void *work(void *unused)
{
    pthread_mutex_lock(&lock);
    while (!LOAD(stopped)) {
        if (worker_has_work() && !is_delivering)
            deliver(&oldest);
        else
            pthread_cond_wait(&changed, &lock);
    }
    pthread_mutex_unlock(&lock);
    return unused;
}

/* A kernel takes time, so the buffers that one launch filled are due only at the next. */
void activity_launching(void)
{
    pthread_mutex_lock(&lock);
    for (struct buffer *buffer = oldest; buffer != filling; buffer = buffer->next)
        buffer->is_due = true;
    if (worker_has_work())
        pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

static kernel_record *new_record(void)
{
    if (!filling || filling->size - filling->used < sizeof(union record)) {
        struct buffer fresh = {0};
        size_t most = 0;
        request(&fresh.bytes, &fresh.size, &most);
        if (most && most * sizeof(union record) < fresh.size)
            fresh.size = most * sizeof(union record);
        if (!fresh.bytes || fresh.size < sizeof(union record))
            return NULL;
        struct buffer **link = &oldest;
        while (*link)
            link = &(*link)->next;
        if (!(filling = *link = malloc(sizeof fresh)))
            abort();
        *filling = fresh;
    }
    filling->used += sizeof(union record);
    return (kernel_record *)(filling->bytes + filling->used) - 1;
}

/* Records share their names, which outlive the module. */
static const char *lasting(const char *name)
{
    static struct name {
        struct name *next;
        char text[];
    } * names;
    for (const struct name *known = names; known; known = known->next)
        if (strcmp(known->text, name) == 0)
            return known->text;
    struct name *fresh = malloc(sizeof *fresh + strlen(name) + 1);
    if (!fresh)
        abort();
    fresh->next = names;
    names = fresh;
    return memcpy(fresh->text, name, strlen(name) + 1);
}

static uint32_t id_of(CUcontext context)
{
    return (uint32_t)(uintptr_t)context;
}

void activity_kernel(const struct observed_kernel *kernel)
{
    const CUDA_KERNEL_NODE_PARAMS_v2 *p = kernel->params;
    pthread_mutex_lock(&lock);
    bool is_kept = enabled && request && !stopped && strncmp(kernel->name, "lost", 4) != 0;
    kernel_record *record = is_kept ? new_record() : NULL;
    if (record) {
        uint64_t now = now_ns();
        uint64_t *clock = &stream_clocks[is_real_time ? kernel->stream % 64 : 0];
        uint64_t start = now > *clock ? now : *clock;
        *clock =
            start + (1000ULL + p->sharedMemBytes) * (is_real_time ? p->gridDimZ : 1) + extra_ns;
        bool is_endless = strncmp(kernel->name, "endless", 7) == 0;
        /* The real CUPTI can give a new kernel the name of one that was unloaded. */
        bool is_misnamed = strncmp(kernel->name, "misnamed", 8) == 0;
        uint64_t complete_at = is_endless ? UINT64_MAX : is_real_time ? *clock : 0;
        if (complete_at > filling->complete_at)
            filling->complete_at = complete_at;
        *record = (kernel_record){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                  .start = is_endless ? 0 : start,
                                  .end = is_endless ? 0 : *clock,
                                  .deviceId = kernel->device,
                                  .contextId = id_of(kernel->context),
                                  .streamId = kernel->stream,
                                  .gridX = (int)p->gridDimX,
                                  .gridY = (int)p->gridDimY,
                                  .gridZ = (int)p->gridDimZ,
                                  .blockX = (int)p->blockDimX,
                                  .blockY = (int)p->blockDimY,
                                  .blockZ = (int)p->blockDimZ,
                                  .dynamicSharedMemory = (int)p->sharedMemBytes,
                                  .correlationId = correlation,
                                  .name = lasting(is_misnamed ? "unloaded" : kernel->name)};
    }
    pthread_mutex_unlock(&lock);
}

static uint8_t memory_kind(CUmemorytype type)
{
    return type == CU_MEMORYTYPE_DEVICE ? CUPTI_ACTIVITY_MEMORY_KIND_DEVICE
           : type                       ? CUPTI_ACTIVITY_MEMORY_KIND_PINNED
                                        : CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
}

void activity_memcpy(struct observed_memcpy copy)
{
    static const uint8_t kinds[2][2] = {
        {CUPTI_ACTIVITY_MEMCPY_KIND_HTOH, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD},
        {CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD}};
    pthread_mutex_lock(&lock);
    union record *record = has_memcpys && request && !stopped ? (union record *)new_record() : NULL;
    uint64_t start = now_ns();
    if (record)
        record->copy = (memcpy_record){
            .kind = CUPTI_ACTIVITY_KIND_MEMCPY,
            .copyKind = kinds[copy.from == CU_MEMORYTYPE_DEVICE][copy.to == CU_MEMORYTYPE_DEVICE],
            .srcKind = memory_kind(copy.from),
            .dstKind = memory_kind(copy.to),
            .bytes = copy.bytes,
            .start = start,
            .end = start + copy.bytes * (copy.from && copy.to ? 1 : 4)};
    pthread_mutex_unlock(&lock);
}

/* Times that nobody has collected go with their context. */
void activity_context_ended(CUcontext context)
{
    pthread_mutex_lock(&lock);
    for (struct buffer *buffer = oldest; buffer; buffer = buffer->next)
        for (size_t at = 0; at < buffer->used; at += sizeof(union record)) {
            kernel_record *record = (kernel_record *)(buffer->bytes + at);
            if (record->kind != CUPTI_ACTIVITY_KIND_MEMCPY && record->contextId == id_of(context))
                record->start = record->end = 0;
        }
    pthread_mutex_unlock(&lock);
}

/* At exit, with no lock: a forked child may have been born with it taken. */
void activity_stop(void)
{
    __atomic_store_n(&stopped, true, __ATOMIC_RELAXED);
}

API cuptiGetTimestamp(uint64_t *timestamp)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *timestamp = now.tv_sec * 1000000000ULL + now.tv_nsec;
    return CUPTI_SUCCESS;
}

API cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                   CUpti_BuffersCallbackCompleteFunc on_complete)
{
    if (!on_request || !on_complete)
        return CUPTI_ERROR_INVALID_PARAMETER;
    pthread_t worker;
    pthread_mutex_lock(&lock);
    request = on_request;
    complete = on_complete;
    is_real_time = getenv("STANDIN_QUEUE");
    if (!has_worker && !getenv("STANDIN_CUPTI_NO_THREAD") &&
        (has_worker = pthread_create(&worker, NULL, work, NULL) == 0))
        pthread_detach(worker);
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

static CUptiResult set_enabled(CUpti_ActivityKind kind, bool value)
{
    if (!attach())
        return CUPTI_ERROR_NOT_INITIALIZED;
    pthread_mutex_lock(&lock);
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        enabled = value;
    if (kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        has_memcpys = value;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

API cuptiActivityEnable(CUpti_ActivityKind kind)
{
    return set_enabled(kind, true);
}

API cuptiActivityDisable(CUpti_ActivityKind kind)
{
    return set_enabled(kind, false);
}

/* Unless forced, it keeps back each buffer that holds an unfinished kernel. */
API cuptiActivityFlushAll(uint32_t flags)
{
    if (is_in_resource_callback)
        abort(); /* CUPTI 13.5 forbids this. */
    if (LOAD(stopped))
        abort(); /* Nothing says that CUPTI can be used after its own exit handler. */
    if (!complete)
        return CUPTI_ERROR_NOT_INITIALIZED;
    pthread_mutex_lock(&lock);
    for (;;) {
        while (is_delivering || worker_has_work()) {
            if (!is_delivering)
                pthread_cond_broadcast(&changed);
            pthread_cond_wait(&changed, &lock);
        }
        struct buffer **link = &oldest;
        while (*link && !is_complete(*link) && !(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED))
            link = &(*link)->next;
        if (!*link)
            break;
        deliver(link);
    }
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

API cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(union record) : buffer;
    if (next >= buffer + used)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

#if CUPTI_API_VERSION >= 130500
static CUpti_BuffersCallbackRequestFunc_v2 request_v2;
static CUpti_BuffersCallbackCompleteFunc_v2 complete_v2;

static void request_with_info(uint8_t **buffer, size_t *size, size_t *most)
{
    request_v2(buffer, size, most, &(CUpti_BufferCallbackRequestInfo){0});
}

static void complete_with_info(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                               size_t used)
{
    (void)context, (void)stream;
    complete_v2(buffer, size, used, &(CUpti_BufferCallbackCompleteInfo){0});
}

/* The real one rejects every call of version 2 once callbacks of version 1 were registered. */
#define REQUIRE_V2(subscriber)                      \
    if (!(subscriber))                              \
        return CUPTI_ERROR_INVALID_PARAMETER;       \
    if (complete && complete != complete_with_info) \
    return CUPTI_ERROR_NOT_COMPATIBLE

API cuptiActivityRegisterCallbacks_v2(CUpti_SubscriberHandle subscriber,
                                      CUpti_BuffersCallbackRequestFunc_v2 on_request,
                                      CUpti_BuffersCallbackCompleteFunc_v2 on_complete)
{
    REQUIRE_V2(subscriber);
    request_v2 = on_request;
    complete_v2 = on_complete;
    return cuptiActivityRegisterCallbacks(request_with_info, complete_with_info);
}

API cuptiActivityEnable_v2(CUpti_SubscriberHandle subscriber, CUpti_ActivityKind kind,
                           CUpti_ActivityConfig *config)
{
    REQUIRE_V2(subscriber);
    return config ? CUPTI_ERROR_API_NOT_IMPLEMENTED : set_enabled(kind, true);
}

API cuptiActivityDisable_v2(CUpti_SubscriberHandle subscriber, CUpti_ActivityKind kind,
                            CUpti_ActivityConfig *config)
{
    REQUIRE_V2(subscriber);
    return config ? CUPTI_ERROR_API_NOT_IMPLEMENTED : set_enabled(kind, false);
}

API cuptiActivityGetNextRecord_v2(CUpti_SubscriberHandle subscriber, uint8_t *buffer, size_t used,
                                  CUpti_Activity **record)
{
    REQUIRE_V2(subscriber);
    return cuptiActivityGetNextRecord(buffer, used, record);
}

API cuptiGetTimestamp_v2(CUpti_SubscriberHandle subscriber, uint64_t *timestamp)
{
    REQUIRE_V2(subscriber);
    return cuptiGetTimestamp(timestamp);
}
#endif
