/* Asks the driver about kernels, streams and devices. */
#include "record/cuda/driver.h"

#include "linker/symbols.h"

struct driver driver;

void driver_bind(const struct object *library)
{
#define X(field, symbol, parameters) STORE(driver.field, symbols_find_in(library, symbol, NULL));
    DRIVER_QUERIES(X)
#undef X
}

const char *driver_kernel_name(const void *handle)
{
    const char *name = NULL;
    if (handle && (ASK(kernel_name, &name, handle) || ASK(function_name, &name, handle)))
        return name;
    return NULL;
}

const void *driver_kernel_owner(const void *handle)
{
    const void *owner = NULL;
    return ASK(kernel_library, &owner, handle) || ASK(function_module, &owner, handle) ? owner
                                                                                       : NULL;
}

/* Before CUDA 13 only the current context tells its device. */
int driver_context_device(CUcontext context)
{
    CUcontext current = NULL;
    bool elsewhere = context && ASK(current_context, &current) && context != current;
    if (elsewhere && !(LOAD(driver.pop_context) && ASK(push_context, context)))
        return -1;
    CUdevice device;
    if (!ASK(current_device, &device))
        device = -1;
    if (elsewhere)
        ASK(pop_context, &context);
    return device;
}

static int device_of(CUstream stream, bool is_default)
{
    CUdevice device;
    if (!is_default && ASK(stream_device, stream, &device))
        return device;
    /* cuStreamGetDevice came with CUDA 12.8. */
    CUcontext owner;
    return driver_context_device(!is_default && ASK(stream_context, stream, &owner) ? owner : NULL);
}

struct trace_stream driver_describe_stream(CUstream stream)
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

bool driver_is_capturing(CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return stream != CU_STREAM_LEGACY && ASK(is_capturing, stream, &status) &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}
