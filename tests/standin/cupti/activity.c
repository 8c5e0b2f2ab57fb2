/*
 * The stand-in CUPTI's kernel records. A kernel takes 1,000 ns, one more for each byte of dynamic
 * shared memory, and whatever standinSlowDown adds. One whose name starts with "endless" never
 * finishes, and the record of one that starts with "lost" is dropped.
 *
 * As in the real CUPTI, a buffer goes to whoever registered last, even if another client gave it.
 * Full buffers are delivered by a thread of its own, which a forked child lacks.
 */
#include "standin.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#if CUPTI_API_VERSION >= 130000
typedef CUpti_ActivityKernel10 kernel_record;
#else
typedef CUpti_ActivityKernel9 kernel_record;
#endif

struct buffer {
    uint8_t *bytes;
    size_t size, used;
    bool is_due, has_unfinished;
    struct buffer *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static struct buffer *oldest, *filling;
static bool enabled, stopped, has_worker, is_delivering;
static uint64_t extra_ns, device_clock;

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
    return oldest && oldest->is_due && !oldest->has_unfinished && !stopped;
}

static void *work(void *unused)
{
    pthread_mutex_lock(&lock);
    while (!stopped) {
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
    if (!filling || filling->size - filling->used < sizeof(kernel_record)) {
        struct buffer fresh = {0};
        request(&fresh.bytes, &fresh.size, &(size_t){0});
        if (!fresh.bytes || fresh.size < sizeof(kernel_record))
            return NULL;
        struct buffer **link = &oldest;
        while (*link)
            link = &(*link)->next;
        if (!(filling = *link = malloc(sizeof fresh)))
            abort();
        *filling = fresh;
    }
    filling->used += sizeof(kernel_record);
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
        uint64_t now;
        cuptiGetTimestamp(&now);
        uint64_t start = now > device_clock ? now : device_clock;
        device_clock = start + 1000 + p->sharedMemBytes + extra_ns;
        bool is_endless = strncmp(kernel->name, "endless", 7) == 0;
        /* The real CUPTI can give a new kernel the name of one that was unloaded. */
        bool is_misnamed = strncmp(kernel->name, "misnamed", 8) == 0;
        filling->has_unfinished |= is_endless;
        *record = (kernel_record){.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                  .start = is_endless ? 0 : start,
                                  .end = is_endless ? 0 : device_clock,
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

/* Times that nobody has collected go with their context. */
void activity_context_ended(CUcontext context)
{
    pthread_mutex_lock(&lock);
    for (struct buffer *buffer = oldest; buffer; buffer = buffer->next)
        for (size_t at = 0; at < buffer->used; at += sizeof(kernel_record)) {
            kernel_record *record = (kernel_record *)(buffer->bytes + at);
            if (record->contextId == id_of(context))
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
    if (!has_worker && (has_worker = pthread_create(&worker, NULL, work, NULL) == 0))
        pthread_detach(worker);
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

#if CUPTI_API_VERSION >= 130500
/* The real one refuses once version 1 has been used. Only that case is implemented. */
API cuptiActivityRegisterCallbacks_v2(CUpti_SubscriberHandle subscriber,
                                      CUpti_BuffersCallbackRequestFunc_v2 on_request,
                                      CUpti_BuffersCallbackCompleteFunc_v2 on_complete)
{
    if (!subscriber || !on_request || !on_complete)
        return CUPTI_ERROR_INVALID_PARAMETER;
    return complete ? CUPTI_ERROR_NOT_COMPATIBLE : CUPTI_ERROR_API_NOT_IMPLEMENTED;
}
#endif

static CUptiResult set_enabled(CUpti_ActivityKind kind, bool value)
{
    if (!attach())
        return CUPTI_ERROR_NOT_INITIALIZED;
    pthread_mutex_lock(&lock);
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        enabled = value;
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
    if (stopped || !complete)
        return CUPTI_ERROR_NOT_INITIALIZED;
    pthread_mutex_lock(&lock);
    for (;;) {
        while (is_delivering || worker_has_work())
            pthread_cond_wait(&changed, &lock);
        struct buffer **link = &oldest;
        while (*link && (*link)->has_unfinished && !(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED))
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
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(kernel_record) : buffer;
    if (next >= buffer + used)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}
