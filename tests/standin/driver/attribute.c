/* Answers questions about a kernel's registers and memory. */
#include "driver.h"

/* With STANDIN_TALLY_ATTRIBUTES the tally also counts these calls, which a profiler may make. */
static void tally_question(const char *function)
{
    if (getenv("STANDIN_TALLY_ATTRIBUTES"))
        tally_call(function);
}

static CUresult get_attribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    REQUIRE(value, CUDA_ERROR_INVALID_VALUE);
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        *value = 1024;
        return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
        *value = function->code.registers;
        return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
        *value = function->code.local_bytes;
        return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
        *value = function->code.static_shared_bytes;
        return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        *value = function->carveout;
        return CUDA_SUCCESS;
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

API cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    ENTER();
    tally_question(__func__);
    REQUIRE(handle_is(function, FUNCTION), CUDA_ERROR_INVALID_HANDLE);
    return get_attribute(value, attribute, function);
}

API cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel,
                         CUdevice device)
{
    ENTER();
    tally_question(__func__);
    REQUIRE(handle_is(kernel, KERNEL), CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(device >= 0 && device < DEVICE_COUNT, CUDA_ERROR_INVALID_DEVICE);
    /* Driver 580 answers without loading the kernel, but cuda.h does not promise that. */
    if (kernel_load((CUfunction)kernel, device))
        tally_call("load for cuKernelGetAttribute");
    return get_attribute(value, attribute, (CUfunction)kernel);
}

API cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    ENTER();
    REQUIRE(handle_is(function, FUNCTION), CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT && value >= -1 &&
                value <= 100,
            CUDA_ERROR_INVALID_VALUE);
    function->carveout = value;
    return CUDA_SUCCESS;
}
