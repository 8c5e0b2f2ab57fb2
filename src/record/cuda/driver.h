/* Lists the driver functions that we call. Any of them may be missing. */
#pragma once

#include "base/compiler.h"
#include "linker/objects.h"

#include <cuda.h>

/* X(field, symbol, parameters) */
#define DRIVER_QUERIES(X)                                                                        \
    X(function_name, "cuFuncGetName", (const char **, const void *))                             \
    X(kernel_name, "cuKernelGetName", (const char **, const void *))                             \
    X(function_module, "cuFuncGetModule", (const void **, const void *))                         \
    X(kernel_library, "cuKernelGetLibrary", (const void **, const void *))                       \
    X(function_attribute, "cuFuncGetAttribute", (int *, CUfunction_attribute, const void *))     \
    X(kernel_attribute, "cuKernelGetAttribute",                                                  \
      (int *, CUfunction_attribute, const void *, CUdevice))                                     \
    X(function_count, "cuModuleGetFunctionCount", (unsigned *, const void *))                    \
    X(kernel_count, "cuLibraryGetKernelCount", (unsigned *, const void *))                       \
    X(version, "cuDriverGetVersion", (int *))                                                    \
    X(device_attribute, "cuDeviceGetAttribute", (int *, CUdevice_attribute, CUdevice))           \
    X(device_uuid, "cuDeviceGetUuid_v2", (CUuuid *, CUdevice))                                   \
    X(pointer_attributes, "cuPointerGetAttributes",                                              \
      (unsigned, CUpointer_attribute *, void **, CUdeviceptr))                                   \
    X(array_form, "cuArray3DGetDescriptor_v2", (CUDA_ARRAY3D_DESCRIPTOR *, CUarray))             \
    X(memory_info, "cuMemGetInfo_v2", (size_t *, size_t *))                                      \
    X(primary_state, "cuDevicePrimaryCtxGetState", (CUdevice, unsigned *, int *))                \
    X(current_context, "cuCtxGetCurrent", (CUcontext *))                                         \
    X(current_device, "cuCtxGetDevice", (CUdevice *))                                            \
    X(push_context, "cuCtxPushCurrent_v2", (CUcontext))                                          \
    X(pop_context, "cuCtxPopCurrent_v2", (CUcontext *))                                          \
    X(stream_context, "cuStreamGetCtx", (CUstream, CUcontext *))                                 \
    X(stream_device, "cuStreamGetDevice", (CUstream, CUdevice *))                                \
    X(stream_id, "cuStreamGetId", (CUstream, unsigned long long *))                              \
    X(is_capturing, "cuStreamIsCapturing", (CUstream, CUstreamCaptureStatus *))                  \
    X(capture_info, "cuStreamGetCaptureInfo_v3",                                                 \
      (CUstream, CUstreamCaptureStatus *, cuuint64_t *, CUgraph *, const CUgraphNode **,         \
       const CUgraphEdgeData **, size_t *))                                                      \
    X(capture_info_v2, "cuStreamGetCaptureInfo_v2",                                              \
      (CUstream, CUstreamCaptureStatus *, cuuint64_t *, CUgraph *, const CUgraphNode **,         \
       size_t *))                                                                                \
    X(graph_nodes, "cuGraphGetNodes", (CUgraph, CUgraphNode *, size_t *))                        \
    X(node_type, "cuGraphNodeGetType", (CUgraphNode, CUgraphNodeType *))                         \
    X(node_child, "cuGraphChildGraphNodeGetGraph", (CUgraphNode, CUgraph *))                     \
    X(node_kernel, "cuGraphKernelNodeGetParams_v2", (CUgraphNode, CUDA_KERNEL_NODE_PARAMS_v2 *)) \
    X(node_kernel_v1, "cuGraphKernelNodeGetParams", (CUgraphNode, CUDA_KERNEL_NODE_PARAMS_v2 *)) \
    X(node_inputs, "cuGraphNodeGetDependencies_v2",                                              \
      (CUgraphNode, CUgraphNode *, CUgraphEdgeData *, size_t *))                                 \
    X(node_inputs_v1, "cuGraphNodeGetDependencies", (CUgraphNode, CUgraphNode *, size_t *))

/* Only --sample calls these. The ones above do no GPU work. */
#define DRIVER_SAMPLING_CALLS(X)                                                                   \
    X(context_id, "cuCtxGetId", (CUcontext, unsigned long long *))                                 \
    X(exchange_capture_mode, "cuThreadExchangeStreamCaptureMode", (CUstreamCaptureMode *))         \
    X(load_module, "cuModuleLoadData", (CUmodule *, const void *))                                 \
    X(get_function, "cuModuleGetFunction", (CUfunction *, CUmodule, const char *))                 \
    X(launch, "cuLaunchKernel",                                                                    \
      (CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream, \
       void **, void **))                                                                          \
    X(create_event, "cuEventCreate", (CUevent *, unsigned))                                        \
    X(record_event, "cuEventRecord", (CUevent, CUstream))                                          \
    X(record_context_event, "cuCtxRecordEvent", (CUcontext, CUevent))                              \
    X(query_event, "cuEventQuery", (CUevent))                                                      \
    X(elapsed_time, "cuEventElapsedTime", (float *, CUevent, CUevent))

struct driver {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a parameter list */
#define X(field, symbol, parameters) CUresult(*field) parameters;
    DRIVER_QUERIES(X)
    DRIVER_SAMPLING_CALLS(X)
#undef X
};

extern struct driver driver;

/* Calls a driver function. The result is true if the driver has it and it succeeds. */
#define ASK(field, ...)                                                                    \
    __extension__({                                                                        \
        __typeof__(driver.field) query_ = LOAD(driver.field);                              \
        /* guard: driver-function-missing */ query_ &&query_(__VA_ARGS__) == CUDA_SUCCESS; \
    })

void driver_bind(const struct object *library);

/* NULL means the current context. Gives -1 when the driver will not say. */
int driver_context_device(CUcontext context);
