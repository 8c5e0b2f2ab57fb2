/* Tracks streams, graph captures on them, and each thread's current CUDA context. */
#include "record/cuda/streams.h"

#include "record/core/define.h"
#include "record/cuda/driver.h"

#include <string.h>

static void define_device(int number)
{
    struct trace_device device = {.number = number};
    CUuuid uuid;
    if (number < 0 || !ASK(device_uuid, &uuid, number))
        return;
    memcpy(device.uuid, uuid.bytes, sizeof device.uuid);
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

    uint32_t epoch = LOAD(shared_state.epoch);
    if (last.epoch != epoch || last.key != stream_key(stream)) {
        last.description = driver_describe_stream(stream);
        define_device(last.description.device);
        last.key = stream_key(stream);
        last.epoch = epoch;
    }
    return last.description;
}

/* A stream can also join a capture through cuStreamWaitEvent, so we must ask the driver. */
bool stream_is_capturing(CUstream stream)
{
    return slow_path_reasons() >= SLOW_CAPTURE && driver_is_capturing(stream);
}

void record_capture_opening(void)
{
    __atomic_fetch_add(&shared_state.slow_path, SLOW_CAPTURE, __ATOMIC_SEQ_CST);
}

void record_capture_closed(void)
{
    uint32_t reasons = slow_path_reasons();
    while (reasons >= SLOW_CAPTURE &&
           !STORE_IF(shared_state.slow_path, reasons, reasons - SLOW_CAPTURE))
        reasons = slow_path_reasons();
}

void record_context_switched(void)
{
    CUcontext current = NULL;
    if (ASK(current_context, &current))
        this_thread.cuda_context = (uintptr_t)current;
    else
        epoch_advance();
}
