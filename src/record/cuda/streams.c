/* Tracks streams, graph captures on them, and each thread's current CUDA context. */
#include "record/cuda/streams.h"

#include "record/core/cache.h"
#include "record/core/caller_state.h"
#include "record/core/define.h"
#include "record/cuda/driver.h"
#include "record/timing/flusher.h"

#include <string.h>

static uint32_t streams_destroyed;

static int device_of(CUstream stream, bool is_default)
{
    CUdevice device;
    if (!is_default && ASK(stream_device, stream, &device))
        return device;
    /* cuStreamGetDevice came with CUDA 12.8. */
    CUcontext owner;
    return driver_context_device(!is_default && ASK(stream_context, stream, &owner) ? owner : NULL);
}

/* A stream can also join a capture through cuStreamWaitEvent, so we must ask the driver. */
bool driver_says_capturing(CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return stream != CU_STREAM_LEGACY && ASK(is_capturing, stream, &status) &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

static struct trace_stream ask_about(CUstream stream)
{
    /* guard: only-ask-the-driver */
    bool is_default = stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
    struct trace_stream description = {.device = device_of(stream, is_default),
                                       .kind = !is_default ? TRACE_STREAM_CREATED
                                               : stream == CU_STREAM_LEGACY
                                                   ? TRACE_STREAM_DEFAULT
                                                   : TRACE_STREAM_PER_THREAD};
    unsigned long long id = 0;
    if (!is_default)
        description.id = ASK(stream_id, stream, &id) ? id : (uintptr_t)stream;
    int count = 0;
    if (description.device >= 0 &&
        ASK(device_attribute, &count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, description.device))
        description.sm_count = count;
    return description;
}

bool device_describe(int number, struct trace_device *device)
{
    *device = (struct trace_device){.number = number};
    CUuuid uuid;
    if (number < 0 || !ASK(device_uuid, &uuid, number))
        return false;
    memcpy(device->uuid, uuid.bytes, sizeof device->uuid);
    return true;
}

void stream_define_device(int number)
{
    static THREAD_LOCAL uint64_t last;
    uint64_t key = (uint64_t)LOAD(shared_state.epoch) << 32 | (uint32_t)number;
    struct trace_device device;
    if (key == last || !device_describe(number, &device))
        return;
    last = key;
    LOCKED();
    define(TRACE_DEVICE, &device, sizeof device);
}

struct trace_stream stream_describe(CUstream stream)
{
    static THREAD_LOCAL struct {
        uintptr_t key;
        uint32_t epoch;
        struct trace_stream description;
    } last;

    uint32_t epoch = LOAD(shared_state.epoch) + LOAD(streams_destroyed);
    if (last.epoch != epoch || last.key != stream_key(stream)) {
        /* No hook saw this capture begin. A question about its stream could invalidate it. */
        if (driver_says_capturing(stream))
            return (struct trace_stream){.device = -1};
        last.description = ask_about(stream);
        last.key = stream_key(stream);
        last.epoch = epoch;
    }
    return last.description;
}

void record_stream_ending(CUstream stream)
{
    KEEP_CALLER_STATE();
    __atomic_fetch_add(&streams_destroyed, 1, __ATOMIC_SEQ_CST);
    cache_drop_stream((uintptr_t)stream);
}

bool stream_is_capturing(CUstream stream)
{
    return slow_path_reasons() >= SLOW_CAPTURE && driver_says_capturing(stream);
}

void record_capture_opening(void)
{
    __atomic_fetch_add(&shared_state.slow_path, SLOW_CAPTURE, __ATOMIC_SEQ_CST);
    slow_path_wait_for_gate();
    flusher_wait();
}

void record_capture_closed(void)
{
    uint32_t reasons = slow_path_reasons();
    while (reasons >= SLOW_CAPTURE &&
           !STORE_IF(shared_state.slow_path, reasons, reasons - SLOW_CAPTURE))
        reasons = slow_path_reasons();
    if (reasons < SLOW_CAPTURE)
        note_gap(TRACE_GAP_UNSEEN_CAPTURE);
}

void record_context_switched(void)
{
    CUcontext current = NULL;
    if (ASK(current_context, &current))
        this_thread.cuda_context = (uintptr_t)current;
    else
        epoch_advance();
}
