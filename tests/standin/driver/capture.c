/* Stream capture, and the events through which other streams join one. */
#include "driver.h"

struct capture {
    uint64_t id;
    CUgraph graph;
    bool owns_graph;
    CUstream origin;
    struct list streams;
    bool spoiled;
    bool is_recapture;
    size_t recaptured; /* how many of the graph's nodes a recapture has reached */
};

struct CUevent_st {
    struct handle handle;
    CUcontext context;
    uint64_t at_ns;
    uint64_t capture_id; /* 0 unless it was last recorded in a capture */
    struct list tail;
    bool will_fault;
};

int open_captures;
static struct list captures;
static uint64_t last_id;

static void join(CUstream stream, struct capture *capture)
{
    stream->capture = capture;
    list_append(&capture->streams, stream);
}

static void release(CUstream stream)
{
    list_remove(&stream->capture->streams, stream);
    list_clear(&stream->tail);
    stream->capture = NULL;
}

static void capture_close(struct capture *capture)
{
    while (capture->streams.count)
        release(capture->streams.items[0]);
    list_clear(&capture->streams);
    if (capture->owns_graph)
        graph_free(capture->graph);
    list_remove(&captures, capture);
    __atomic_fetch_sub(&open_captures, 1, __ATOMIC_RELAXED);
    free(capture);
}

void capture_leave(CUstream stream)
{
    if (stream->capture && stream->capture->origin == stream)
        capture_close(stream->capture);
    else if (stream->capture)
        release(stream);
}

CUresult capture_refuse(CUstream stream)
{
    stream->capture->spoiled = true;
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

/* A capture that the stream would implicitly wait for. */
static struct capture *blocking_capture(CUstream stream)
{
    for (size_t i = 0; stream == &legacy_stream && i < captures.count; i++) {
        struct capture *capture = captures.items[i];
        CUcontext context = capture->origin->context;
        if (capture->origin->blocking && (!context || context == current_context))
            return capture;
    }
    return NULL;
}

CUresult capture_check_implicit(CUstream stream)
{
    LOCK();
    struct capture *capture = blocking_capture(stream);
    if (!capture)
        return CUDA_SUCCESS;
    capture->spoiled = true;
    return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
}

CUresult capture_kernel(CUstream stream, const CUDA_KERNEL_NODE_PARAMS_v2 *params)
{
    LOCK();
    REQUIRE(!stream->capture->spoiled, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    CUgraphNode node;
    struct capture *capture = stream->capture;
    if (!capture->is_recapture) {
        TRY(cuGraphAddKernelNode_v2(&node, capture->graph, (CUgraphNode *)stream->tail.items,
                                    stream->tail.count, params));
    } else if (capture->recaptured < capture->graph->nodes.count) {
        node = capture->graph->nodes.items[capture->recaptured++];
        TRY(node_set_kernel(node, params));
    } else {
        return capture_refuse(stream);
    }
    list_clear(&stream->tail);
    list_append(&stream->tail, node);
    return CUDA_SUCCESS;
}

/* Captures into the graph, or into a new one if that is null. */
static CUresult begin(CUstream stream, CUgraph graph, const CUgraphNode *after, size_t count)
{
    ENTER();
    CUcontext context;
    TRY(stream_resolve(&stream, &context));
    REQUIRE(stream != &legacy_stream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    REQUIRE(!stream->capture, CUDA_ERROR_ILLEGAL_STATE);
    struct capture *capture = resize(NULL, 1, sizeof *capture);
    *capture = (struct capture){.id = ++last_id,
                                .graph = graph ? graph : graph_new(),
                                .owns_graph = !graph,
                                .origin = stream};
    join(stream, capture);
    for (size_t i = 0; i < count; i++)
        list_append(&stream->tail, after[i]);
    list_append(&captures, capture);
    __atomic_fetch_add(&open_captures, 1, __ATOMIC_RELAXED);
    return CUDA_SUCCESS;
}

API cuStreamBeginCapture(CUstream stream)
{
    return begin(stream, NULL, NULL, 0);
}

API cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode)
{
    REQUIRE(mode <= CU_STREAM_CAPTURE_MODE_RELAXED, CUDA_ERROR_INVALID_VALUE);
    return begin(stream, NULL, NULL, 0);
}

API cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph, const CUgraphNode *after,
                                const CUgraphEdgeData *edges, size_t count,
                                CUstreamCaptureMode mode)
{
    (void)edges;
    REQUIRE(handle_is(graph, GRAPH) && mode <= CU_STREAM_CAPTURE_MODE_RELAXED,
            CUDA_ERROR_INVALID_VALUE);
    return begin(stream, graph, after, count);
}

#if DRIVER_VERSION >= 13050
#if CUDA_VERSION < 13030
typedef void *CUgraphRecaptureCallback;
#endif

/* The nodes must come in their first order. They take the new parameters, with no callback. */
API cuStreamBeginRecaptureToGraph(CUstream stream, CUstreamCaptureMode mode, CUgraph graph,
                                  CUgraphRecaptureCallback callback, void *data)
{
    (void)callback;
    (void)data;
    ENTER();
    TRY(cuStreamBeginCaptureToGraph(stream, graph, NULL, NULL, 0, mode));
    ((struct capture *)captures.items[captures.count - 1])->is_recapture = true;
    return CUDA_SUCCESS;
}

API cuStreamBeginRecaptureToGraph_ptsz(CUstream stream, CUstreamCaptureMode mode, CUgraph graph,
                                       CUgraphRecaptureCallback callback, void *data)
{
    return cuStreamBeginRecaptureToGraph(per_thread(stream), mode, graph, callback, data);
}
#endif

#if DRIVER_VERSION > 13050
/* An invented way to begin a capture, which no hook knows. */
API cuStreamBeginInvented(CUstream stream)
{
    return begin(stream, NULL, NULL, 0);
}
#endif

static bool all_rejoined(const struct capture *capture)
{
    for (size_t i = 0; i < capture->streams.count; i++) {
        CUstream stream = capture->streams.items[i];
        for (size_t j = 0; j < stream->tail.count; j++) {
            CUgraphNode node = stream->tail.items[j];
            if (!node->dependents && !list_has(&capture->origin->tail, node))
                return false;
        }
    }
    return true;
}

API cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    ENTER();
    CUcontext context;
    TRY(stream_resolve(&stream, &context));
    struct capture *capture = stream->capture;
    REQUIRE(capture, CUDA_ERROR_ILLEGAL_STATE);
    REQUIRE(capture->origin == stream, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    CUresult result = CUDA_SUCCESS;
    if (capture->spoiled)
        result = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    else if (!all_rejoined(capture))
        result = CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    else
        capture->owns_graph = false;
    if (graph)
        *graph = result == CUDA_SUCCESS ? capture->graph : NULL;
    capture_close(capture);
    return result;
}

API cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    ENTER();
    CUcontext context;
    TRY(stream_resolve(&stream, &context));
    REQUIRE(!blocking_capture(stream), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (!stream->capture)
        *status = CU_STREAM_CAPTURE_STATUS_NONE;
    else if (stream->capture->spoiled)
        *status = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
    else
        *status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return CUDA_SUCCESS;
}

static CUresult capture_info(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                             CUgraph *graph, const CUgraphNode **tail,
                             const CUgraphEdgeData **edges, size_t *count)
{
    ENTER();
    CUcontext context;
    REQUIRE(status && (tail || !edges), CUDA_ERROR_INVALID_VALUE);
    TRY(cuStreamIsCapturing(stream, status));
    TRY(stream_resolve(&stream, &context));
    if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return CUDA_SUCCESS;
    if (id)
        *id = stream->capture->id;
    if (graph)
        *graph = stream->capture->graph;
    if (tail)
        *tail = (const CUgraphNode *)stream->tail.items;
    if (edges)
        *edges = NULL;
    if (count)
        *count = stream->tail.count;
    return CUDA_SUCCESS;
}

API cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                              CUgraph *graph, const CUgraphNode **tail, size_t *count)
{
    return capture_info(stream, status, id, graph, tail, NULL, count);
}

#if DRIVER_VERSION >= 12030
API cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                              CUgraph *graph, const CUgraphNode **tail,
                              const CUgraphEdgeData **edges, size_t *count)
{
    return capture_info(stream, status, id, graph, tail, edges, count);
}
#endif

API cuEventCreate(CUevent *event, unsigned flags)
{
    (void)flags;
    ENTER();
    TRY(context_check());
    *event = handle_new(EVENT, sizeof **event);
    (*event)->context = current_context;
    return CUDA_SUCCESS;
}

API cuEventDestroy_v2(CUevent event)
{
    ENTER();
    REQUIRE(handle_is(event, EVENT), CUDA_ERROR_INVALID_HANDLE);
    list_clear(&event->tail);
    handle_free(event);
    return CUDA_SUCCESS;
}

API cuEventRecord(CUevent event, CUstream stream)
{
    ENTER();
    CUcontext context;
    TRY(stream_resolve(&stream, &context));
    REQUIRE(handle_is(event, EVENT), CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(event->context == context, CUDA_ERROR_INVALID_HANDLE);
    tally_call(__func__);
    event->at_ns = stream->capture ? 0 : queue_event(stream);
    event->will_fault = stream->will_fault;
    event->capture_id = stream->capture ? stream->capture->id : 0;
    list_clear(&event->tail);
    list_merge(&event->tail, &stream->tail);
    return CUDA_SUCCESS;
}

API cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags)
{
    REQUIRE(flags <= CU_EVENT_RECORD_EXTERNAL, CUDA_ERROR_INVALID_VALUE);
    return cuEventRecord(event, stream);
}

API cuEventRecordWithFlags_ptsz(CUevent event, CUstream stream, unsigned flags)
{
    return cuEventRecordWithFlags(event, per_thread(stream), flags);
}

static THREAD_LOCAL CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

API cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode before = thread_mode;
    thread_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}

static CUresult spoil_captures(void)
{
    for (size_t i = 0; i < captures.count; i++)
        capture_refuse(((struct capture *)captures.items[i])->streams.items[0]);
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

API cuEventQuery(CUevent event)
{
    ENTER();
    REQUIRE(handle_is(event, EVENT), CUDA_ERROR_INVALID_HANDLE);
    if (captures.count && thread_mode != CU_STREAM_CAPTURE_MODE_RELAXED)
        return spoil_captures();
    REQUIRE(event->at_ns <= queue_now_ns(), CUDA_ERROR_NOT_READY);
    return context_reach(event->context, event->will_fault);
}

API cuEventElapsedTime(float *ms, CUevent start, CUevent end)
{
    TRY(cuEventQuery(start));
    TRY(cuEventQuery(end));
    REQUIRE(start->at_ns && end->at_ns, CUDA_ERROR_INVALID_HANDLE);
    *ms = (float)((double)(int64_t)(end->at_ns - start->at_ns) / 1e6);
    return CUDA_SUCCESS;
}

#if DRIVER_VERSION >= 12050
API cuCtxRecordEvent(CUcontext context, CUevent event)
{
    ENTER();
    REQUIRE(handle_is(event, EVENT) && event->context == context, CUDA_ERROR_INVALID_HANDLE);
    if (captures.count)
        return spoil_captures();
    event->at_ns = queue_end_ns(NULL) ? queue_end_ns(NULL) : 1;
    return CUDA_SUCCESS;
}
#endif

API cuEventSynchronize(CUevent event)
{
    ENTER();
    tally_call(__func__);
    REQUIRE(handle_is(event, EVENT), CUDA_ERROR_INVALID_HANDLE);
    TRY(device_wait());
    return context_reach(event->context, event->will_fault);
}

API cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    (void)flags;
    ENTER();
    CUcontext context;
    TRY(stream_resolve(&stream, &context));
    REQUIRE(handle_is(event, EVENT), CUDA_ERROR_INVALID_HANDLE);
    stream->will_fault |= event->will_fault;
    for (size_t i = 0; i < captures.count; i++) {
        struct capture *capture = captures.items[i];
        if (capture->id != event->capture_id)
            continue;
        REQUIRE(stream != &legacy_stream, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
        if (!stream->capture)
            join(stream, capture);
        REQUIRE(stream->capture == capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
        list_merge(&stream->tail, &event->tail);
    }
    return CUDA_SUCCESS;
}

API cuStreamBeginCapture_ptsz(CUstream stream)
{
    return cuStreamBeginCapture(per_thread(stream));
}

API cuStreamBeginCapture_v2_ptsz(CUstream stream, CUstreamCaptureMode mode)
{
    return cuStreamBeginCapture_v2(per_thread(stream), mode);
}

API cuStreamBeginCaptureToGraph_ptsz(CUstream stream, CUgraph graph, const CUgraphNode *after,
                                     const CUgraphEdgeData *edges, size_t count,
                                     CUstreamCaptureMode mode)
{
    return cuStreamBeginCaptureToGraph(per_thread(stream), graph, after, edges, count, mode);
}

API cuStreamEndCapture_ptsz(CUstream stream, CUgraph *graph)
{
    return cuStreamEndCapture(per_thread(stream), graph);
}

API cuStreamIsCapturing_ptsz(CUstream stream, CUstreamCaptureStatus *status)
{
    return cuStreamIsCapturing(per_thread(stream), status);
}

API cuEventRecord_ptsz(CUevent event, CUstream stream)
{
    return cuEventRecord(event, per_thread(stream));
}

API cuStreamWaitEvent_ptsz(CUstream stream, CUevent event, unsigned flags)
{
    return cuStreamWaitEvent(per_thread(stream), event, flags);
}
