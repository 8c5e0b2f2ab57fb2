/* Asks the driver what a kernel uses and what an SM can hold, and writes both to the trace. */
#include "record/cuda/resources.h"

#include "record/core/define.h"
#include "record/cuda/driver.h"

#include <string.h>

static bool ask_device(uint32_t *value, CUdevice_attribute attribute, int device)
{
    return ASK(device_attribute, (int *)value, attribute, device);
}

static bool ask_sm_limits(struct trace_sm_limits *sm, int device)
{
    return ask_device(&sm->major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device) &&
           ask_device(&sm->minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device) &&
           ask_device(&sm->threads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, device) &&
           ask_device(&sm->blocks, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, device) &&
           ask_device(&sm->registers, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR,
                      device) &&
           ask_device(&sm->shared_bytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
                      device) &&
           ask_device(&sm->reserved_shared_bytes,
                      CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, device);
}

/* Needs the lock, and releases it to ask the driver. */
static trace_ref sm_limits_of(int device)
{
    trace_ref ref = memo_get(MEMO_SM_LIMITS_OF_DEVICE, &device, sizeof device);
    if (ref || device < 0)
        return ref;
    struct trace_sm_limits sm;
    record_unlock();
    bool is_known = ask_sm_limits(&sm, device);
    record_lock();
    ref = is_known ? define(TRACE_SM_LIMITS, &sm, sizeof sm) : 0;
    memo_set(MEMO_SM_LIMITS_OF_DEVICE, &device, sizeof device, ref);
    return ref;
}

/* cuda.h says that cuFuncGetAttribute answers these four without loading the function. */
static bool ask_resources(struct trace_resources *resources, const void *handle)
{
    const struct {
        CUfunction_attribute attribute;
        int *value;
    } questions[] = {
        {CU_FUNC_ATTRIBUTE_NUM_REGS, (int *)&resources->registers},
        {CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, (int *)&resources->local_bytes},
        {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, (int *)&resources->static_shared_bytes},
        {CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, &resources->carveout},
    };
    /* A launch takes both kinds of handle. Only a failed question tells us which this one is. */
    bool is_kernel = resources->device >= 0;
    for (size_t i = 0; i < sizeof questions / sizeof *questions; i++) {
        is_kernel = is_kernel && ASK(kernel_attribute, questions[i].value, questions[i].attribute,
                                     handle, resources->device);
        if (!is_kernel &&
            !ASK(function_attribute, questions[i].value, questions[i].attribute, handle))
            return false;
    }
    return true;
}

void resources_record(trace_ref kernel, const void *handle, int device)
{
    const uint32_t key[] = {kernel, device};
    if (!kernel || memo_get(MEMO_RESOURCES_ASKED, key, sizeof key) ||
        !memo_set(MEMO_RESOURCES_ASKED, key, sizeof key, true))
        return;
    struct trace_resources resources = {.kernel = kernel, .device = device};
    memset(resources.spare, 0xff, sizeof resources.spare);
    record_unlock();
    bool is_known = ask_resources(&resources, handle);
    record_lock();
    if (is_known) {
        resources.sm_limits = sm_limits_of(device);
        append(TRACE_RESOURCES, &resources, sizeof resources);
    }
}

void resources_record_node(trace_ref kernel, const CUDA_KERNEL_NODE_PARAMS_v2 *params,
                           CUcontext context)
{
    int device = driver_context_device(context);
    LOCKED();
    resources_record(kernel, params->func ? (void *)params->func : (void *)params->kern, device);
}
