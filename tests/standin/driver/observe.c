/* Tells the stand-in CUPTI, once it has attached, what the driver does. */
#include "driver.h"

const struct observer *observer;

/* Entry points call each other here, but only the outermost is the program's. */
static THREAD_LOCAL int depth;

void observe_enter(const char *function)
{
    if (depth++ == 0)
        observer->enter(function);
}

CUresult observe_leave(const char *function, CUresult result)
{
    if (--depth == 0)
        observer->leave(function);
    return result;
}

void observe_kernel(const CUDA_KERNEL_NODE_PARAMS_v2 *params, CUstream stream, CUcontext context)
{
    observer->kernel(&(struct observed_kernel){params->func->code.name, params, context,
                                               context->device, stream->id});
}

API cuGetExportTable(const void **table, const CUuuid *id)
{
    REQUIRE(table, CUDA_ERROR_INVALID_VALUE);
    *table = id && memcmp(id, OBSERVER_TABLE_ID, sizeof *id) == 0 ? (const void *)&observer : NULL;
    return *table ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
