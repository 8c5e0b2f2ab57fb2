/* Implements the stream functions. Work runs at its launch; only queue.c makes it seem to take
 * time. */
#include "driver.h"

struct CUstream_st legacy_stream = {.id = 1};
static THREAD_LOCAL struct CUstream_st thread_stream = {.id = 2, .blocking = true};

/* The real driver keeps the first twelve for itself. */
static unsigned long long last_id = 12;

CUresult stream_resolve(CUstream *stream, CUcontext *context)
{
    TRY(driver_state);
    if (!*stream || *stream == CU_STREAM_LEGACY || *stream == CU_STREAM_PER_THREAD) {
        *stream = *stream == CU_STREAM_PER_THREAD ? &thread_stream : &legacy_stream;
        *context = current_context;
        return context_check();
    }
    REQUIRE(handle_is(*stream, STREAM), CUDA_ERROR_INVALID_HANDLE);
    *context = (*stream)->context;
    return CUDA_SUCCESS;
}

CUresult stream_admit(CUstream *stream)
{
    CUcontext context;
    TRY(stream_resolve(stream, &context));
    return __atomic_load_n(&open_captures, __ATOMIC_RELAXED) ? capture_check_implicit(*stream)
                                                             : CUDA_SUCCESS;
}

void stream_free(CUstream stream)
{
    capture_leave(stream);
    list_remove(&stream->context->streams, stream);
    handle_free(stream);
}

API cuStreamCreate(CUstream *created, unsigned flags)
{
    ENTER();
    TRY(context_check());
    CUstream stream = handle_new(STREAM, sizeof *stream);
    stream->context = current_context;
    stream->id = ++last_id;
    stream->blocking = !(flags & CU_STREAM_NON_BLOCKING);
    list_append(&current_context->streams, stream);
    tally_call(__func__);
    *created = stream;
    return CUDA_SUCCESS;
}

API cuStreamCreateWithPriority(CUstream *created, unsigned flags, int priority)
{
    (void)priority;
    return cuStreamCreate(created, flags);
}

API cuStreamDestroy_v2(CUstream stream)
{
    ENTER();
    REQUIRE(stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD &&
                handle_is(stream, STREAM),
            CUDA_ERROR_INVALID_HANDLE);
    stream_free(stream);
    return CUDA_SUCCESS;
}

API cuStreamDestroy(CUstream stream)
{
    return cuStreamDestroy_v2(stream);
}

API cuStreamGetId(CUstream stream, unsigned long long *id)
{
    CUcontext context;
    if (getenv("STANDIN_TALLY_STREAM_IDS"))
        tally_call(__func__);
    TRY(stream_resolve(&stream, &context));
    *id = stream->id;
    return CUDA_SUCCESS;
}

API cuStreamGetId_ptsz(CUstream stream, unsigned long long *id)
{
    return cuStreamGetId(per_thread(stream), id);
}

API cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    return stream_resolve(&stream, context);
}

API cuStreamGetCtx_ptsz(CUstream stream, CUcontext *context)
{
    return cuStreamGetCtx(per_thread(stream), context);
}

#if DRIVER_VERSION >= 12080
API cuStreamGetDevice(CUstream stream, CUdevice *device)
{
    CUcontext context;
    TRY(stream_resolve(&stream, &context));
    if (stream->capture)
        return capture_refuse(stream);
    *device = context->device;
    return CUDA_SUCCESS;
}

API cuStreamGetDevice_ptsz(CUstream stream, CUdevice *device)
{
    return cuStreamGetDevice(per_thread(stream), device);
}
#endif

API cuStreamSynchronize(CUstream stream)
{
    CUcontext context;
    TRY(stream_resolve(&stream, &context));
    tally_call(__func__);
    TRY(stream->capture ? capture_refuse(stream) : capture_check_implicit(stream));
    if (has_queue)
        queue_wait_until(queue_end_ns(stream));
    TRY(device_wait());
    return context_reach(context, stream->will_fault);
}

API cuStreamQuery(CUstream stream)
{
    CUcontext context;
    TRY(stream_resolve(&stream, &context));
    tally_call(__func__);
    TRY(stream->capture ? capture_refuse(stream) : capture_check_implicit(stream));
    REQUIRE(queue_end_ns(stream) <= queue_now_ns(), CUDA_ERROR_NOT_READY);
    return context_reach(context, stream->will_fault);
}

API cuStreamQuery_ptsz(CUstream stream)
{
    return cuStreamQuery(per_thread(stream));
}

API cuStreamSynchronize_ptsz(CUstream stream)
{
    return cuStreamSynchronize(per_thread(stream));
}
