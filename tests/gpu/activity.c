/*
 * A CUPTI activity client: the GPU suite's truth, and the benchmark's peer.
 *
 * The driver loads it through CUDA_INJECTION64_PATH. Each process writes ACTIVITY_OUT/<pid>.tsv:
 * "direct" or "graph", a symbol, a start and an end for every kernel that ran, and last "dropped"
 * and a number.
 * It shares no code with kprof, so that the two cannot be wrong in the same way.
 */
#include <cupti.h>
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BUFFER_BYTES = 8 << 20
};

static FILE *out;
static pid_t owner;
static atomic_size_t dropped;

/* A truth with a hole in it is worse than none. */
static void require(CUptiResult result, const char *what)
{
    if (result == CUPTI_SUCCESS)
        return;
    const char *why = "unknown error";
    cuptiGetResultString(result, &why);
    fprintf(stderr, "activity: %s: %s\n", what, why);
    _exit(70);
}

static void count_dropped(CUcontext context, uint32_t stream)
{
    size_t count = 0;
    require(cuptiActivityGetNumDroppedRecords(context, stream, &count), "counting drops");
    dropped += count;
}

static void CUPTIAPI give_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = malloc(BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *max_records = 0;
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t used)
{
    (void)size;
    CUpti_Activity *record = NULL;
    CUptiResult result;
    while ((result = cuptiActivityGetNextRecord(buffer, used, &record)) == CUPTI_SUCCESS) {
        if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            continue;
        /* Later versions of the record keep these fields where they are. */
        const CUpti_ActivityKernel9 *kernel = (const CUpti_ActivityKernel9 *)record;
        fprintf(out, "%s\t%s\t%" PRIu64 "\t%" PRIu64 "\n", kernel->graphId ? "graph" : "direct",
                kernel->name ? kernel->name : "(no name)", kernel->start, kernel->end);
    }
    if (result != CUPTI_ERROR_MAX_LIMIT_REACHED)
        require(result, "reading a buffer");
    /* A forked child must inherit nothing that it would write again. */
    fflush(out);
    count_dropped(context, stream);
    free(buffer);
}

/* Records that are still on the device would go with their context. */
static void CUPTIAPI context_ending(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                    const void *data)
{
    (void)user, (void)domain, (void)id, (void)data;
    require(cuptiActivityFlushAll(0), "flushing a context");
}

static void watch_contexts(void)
{
    CUpti_SubscriberHandle subscriber;
    require(cuptiSubscribe(&subscriber, context_ending, NULL), "subscribing");
    require(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING),
            "watching contexts");
}

static void CUPTIAPI launching(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                               const void *data)
{
    (void)user, (void)domain, (void)id, (void)data;
}

/* What any client needs to tie a record to its launch. */
static void watch_launches(void)
{
    CUpti_SubscriberHandle subscriber;
    require(cuptiSubscribe(&subscriber, launching, NULL), "subscribing");
    require(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                                CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel),
            "watching launches");
}

static void finish(void)
{
    if (getpid() != owner)
        return;
    require(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED), "flushing at exit");
    count_dropped(NULL, 0);
    fprintf(out, "dropped\t%zu\n", (size_t)dropped);
    fflush(out);
}

__attribute__((visibility("default"))) int InitializeInjection(void)
{
    if (out)
        return 1;
    const char *folder = getenv("ACTIVITY_OUT");
    char path[PATH_MAX];
    owner = getpid();
    snprintf(path, sizeof path, "%s/%d.tsv", folder ? folder : ".", (int)owner);
    out = fopen(path, "wxe");
    if (!out || atexit(finish)) {
        perror(path);
        _exit(70);
    }

    /* The benchmark asks for records alone, so as not to charge CUPTI for a subscriber. */
    if (getenv("ACTIVITY_LAUNCH_CALLBACKS"))
        watch_launches();
    else if (!getenv("ACTIVITY_RECORDS_ONLY"))
        watch_contexts();
    require(cuptiActivityRegisterCallbacks(give_buffer, take_buffer), "offering buffers");
    require(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL), "enabling kernel records");
    return 1;
}
