/*
 * A stand-in for the CUDA runtime, version RUNTIME_MAJOR. Like the real one it links no driver but
 * opens it, asks cuGetProcAddress for everything, and loads a fat binary at its first launch.
 * The errors that it passes on have the same numbers in the driver and the runtime.
 */
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#ifndef STATIC_RUNTIME
#pragma GCC visibility push(default)
#endif
#include "registration.h"
#ifndef STATIC_RUNTIME
#pragma GCC visibility pop
#endif

#define TRY(call)                                \
    do {                                         \
        cudaError_t tried = (cudaError_t)(call); \
        if (tried != cudaSuccess)                \
            return tried;                        \
    } while (0)

enum default_stream {
    LEGACY,
    PER_THREAD
};

/* The driver functions in use, with the versions that the real runtime asks for. */
#define DRIVER_FUNCTIONS(X)               \
    X(cuInit, 2000)                       \
    X(cuDevicePrimaryCtxRetain, 7000)     \
    X(cuDevicePrimaryCtxReset, 7000)      \
    X(cuCtxGetCurrent, 4000)              \
    X(cuCtxSetCurrent, 4000)              \
    X(cuCtxGetDevice, 2000)               \
    X(cuCtxSynchronize, 2000)             \
    X(cuMemAlloc, 3020)                   \
    X(cuStreamCreate, 2000)               \
    X(cuStreamDestroy, 4000)              \
    X(cuStreamBeginCapture, 10010)        \
    X(cuStreamEndCapture, 10000)          \
    X(cuLibraryLoadData, 12000)           \
    X(cuLibraryGetKernel, 12000)          \
    X(cuLibraryUnload, 12000)             \
    X(cuKernelGetFunction, 12000)         \
    X(cuLaunchKernel, 7000)               \
    X(cuLaunchKernelEx, 11060)            \
    X(cuLaunchCooperativeKernel, 9000)    \
    X(cuGraphInstantiateWithFlags, 11040) \
    X(cuGraphLaunch, 10000)

static struct {
#define DECLARE(name, version) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
    DRIVER_FUNCTIONS(DECLARE)
} driver[2];

struct binary {
    void *wrapper;
    CUlibrary library;
};

struct function {
    const void *stub;
    const char *name;
    struct binary *binary;
    CUkernel kernel;
    struct function *next;
};

static struct function *functions;
static pthread_mutex_t load_lock = PTHREAD_MUTEX_INITIALIZER;
static cudaError_t driver_error = cudaErrorInsufficientDriver;

static void open_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    __typeof__(cuGetProcAddress) *ask = library ? dlsym(library, "cuGetProcAddress_v2") : NULL;
    if (!ask || ask("cuGetProcAddress", (void **)&ask, 12000, 0, NULL) != CUDA_SUCCESS)
        return;
#define RESOLVE(name, version)                                   \
    ask(#name, (void **)&driver[LEGACY].name, version, 0, NULL); \
    ask(#name, (void **)&driver[PER_THREAD].name, version,       \
        CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, NULL);
    DRIVER_FUNCTIONS(RESOLVE)
    driver_error = (cudaError_t)driver->cuInit(0);
}

static cudaError_t need_driver(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_driver);
    return driver_error;
}

cudaError_t cudaSetDevice(int device)
{
    CUcontext context;
    TRY(need_driver());
    TRY(driver->cuDevicePrimaryCtxRetain(&context, device));
    return (cudaError_t)driver->cuCtxSetCurrent(context);
}

static cudaError_t need_context(void)
{
    CUcontext context;
    TRY(need_driver());
    TRY(driver->cuCtxGetCurrent(&context));
    return context ? cudaSuccess : cudaSetDevice(0);
}

void **__cudaRegisterFatBinary(void *wrapper)
{
    struct binary *binary = calloc(1, sizeof *binary);
    if (!binary)
        abort();
    binary->wrapper = wrapper;
    return (void **)binary;
}

void __cudaRegisterFatBinaryEnd(void **binary)
{
    (void)binary;
}

void __cudaRegisterFunction(void **binary, const char *stub, char *device_function,
                            const char *name, int thread_limit, uint3 *thread, uint3 *block,
                            dim3 *block_size, dim3 *grid_size, int *warp_size)
{
    (void)device_function, (void)thread_limit, (void)thread, (void)block;
    (void)block_size, (void)grid_size, (void)warp_size;
    struct function *function = malloc(sizeof *function);
    if (!function)
        abort();
    *function = (struct function){stub, name, (struct binary *)binary, NULL, functions};
    functions = function;
}

void __cudaUnregisterFatBinary(void **handle)
{
    struct binary *binary = (struct binary *)handle;
    for (struct function **link = &functions; *link;) {
        struct function *function = *link;
        if (function->binary == binary) {
            *link = function->next;
            free(function);
        } else {
            link = &function->next;
        }
    }
    if (binary->library)
        driver->cuLibraryUnload(binary->library);
    free(binary);
}

static cudaError_t load(struct function *function)
{
    struct binary *binary = function->binary;
    CUkernel kernel;
    if (!binary->library)
        TRY(driver->cuLibraryLoadData(&binary->library, binary->wrapper, NULL, NULL, 0, NULL, NULL,
                                      0));
    TRY(driver->cuLibraryGetKernel(&kernel, binary->library, function->name));
    __atomic_store_n(&function->kernel, kernel, __ATOMIC_RELEASE);
    return cudaSuccess;
}

/* What to launch for a host stub. Anything unregistered goes to the driver as it is. */
static cudaError_t find_handle(const void *stub, CUfunction *handle)
{
    TRY(need_context());
    if (!stub)
        return cudaErrorInvalidDeviceFunction;
    struct function *function = functions;
    while (function && function->stub != stub)
        function = function->next;
    *handle = (CUfunction)stub;
    if (!function)
        return cudaSuccess;
    if (!__atomic_load_n(&function->kernel, __ATOMIC_ACQUIRE)) {
        pthread_mutex_lock(&load_lock);
        cudaError_t error = load(function);
        pthread_mutex_unlock(&load_lock);
        TRY(error);
    }
    *handle = (CUfunction)function->kernel;
    /* So that tests meet both kinds of handle, 12 launches functions and 13 kernels. */
    return RUNTIME_MAJOR < 13 ? (cudaError_t)driver->cuKernelGetFunction(handle, function->kernel)
                              : cudaSuccess;
}

static cudaError_t launch(enum default_stream mode, const void *stub, dim3 grid, dim3 block,
                          void **arguments, size_t shared, cudaStream_t stream)
{
    CUfunction handle;
    TRY(find_handle(stub, &handle));
    return (cudaError_t)driver[mode].cuLaunchKernel(
        handle, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream, arguments, NULL);
}

static cudaError_t launch_cooperative(enum default_stream mode, const void *stub, dim3 grid,
                                      dim3 block, void **arguments, size_t shared,
                                      cudaStream_t stream)
{
    CUfunction handle;
    TRY(find_handle(stub, &handle));
    return (cudaError_t)driver[mode].cuLaunchCooperativeKernel(
        handle, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream, arguments);
}

static cudaError_t launch_ex(enum default_stream mode, const cudaLaunchConfig_t *c,
                             const void *stub, void **arguments)
{
    CUfunction handle;
    if (!c)
        return cudaErrorInvalidValue;
    TRY(find_handle(stub, &handle));
    CUlaunchConfig config = {
        c->gridDim.x,  c->gridDim.y,        c->gridDim.z, c->blockDim.x, c->blockDim.y,
        c->blockDim.z, c->dynamicSmemBytes, c->stream,    NULL,          0};
    return (cudaError_t)driver[mode].cuLaunchKernelEx(&config, handle, arguments, NULL);
}

static cudaError_t launch_graph(enum default_stream mode, cudaGraphExec_t exec, cudaStream_t stream)
{
    TRY(need_context());
    return (cudaError_t)driver[mode].cuGraphLaunch(exec, stream);
}

#define LAUNCH(name, Kernel, how, mode)                                                     \
    cudaError_t name(Kernel kernel, dim3 grid, dim3 block, void **arguments, size_t shared, \
                     cudaStream_t stream)                                                   \
    {                                                                                       \
        return how(mode, kernel, grid, block, arguments, shared, stream);                   \
    }

LAUNCH(cudaLaunchKernel, const void *, launch, LEGACY)
LAUNCH(cudaLaunchKernel_ptsz, const void *, launch, PER_THREAD)
LAUNCH(cudaLaunchCooperativeKernel, const void *, launch_cooperative, LEGACY)
LAUNCH(cudaLaunchCooperativeKernel_ptsz, const void *, launch_cooperative, PER_THREAD)

#if RUNTIME_MAJOR >= 13
LAUNCH(__cudaLaunchKernel, cudaKernel_t, launch, LEGACY)
LAUNCH(__cudaLaunchKernel_ptsz, cudaKernel_t, launch, PER_THREAD)

cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *stub)
{
    return find_handle(stub, (CUfunction *)kernel);
}
#endif

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *stub,
                                void **arguments)
{
    return launch_ex(LEGACY, config, stub, arguments);
}

cudaError_t cudaLaunchKernelExC_ptsz(const cudaLaunchConfig_t *config, const void *stub,
                                     void **arguments)
{
    return launch_ex(PER_THREAD, config, stub, arguments);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t exec, cudaStream_t stream)
{
    return launch_graph(LEGACY, exec, stream);
}

cudaError_t cudaGraphLaunch_ptsz(cudaGraphExec_t exec, cudaStream_t stream)
{
    return launch_graph(PER_THREAD, exec, stream);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *exec, cudaGraph_t graph, unsigned long long flags)
{
    TRY(need_context());
    return (cudaError_t)driver->cuGraphInstantiateWithFlags(exec, graph, flags);
}

cudaError_t cudaStreamCreate(cudaStream_t *stream)
{
    TRY(need_context());
    return (cudaError_t)driver->cuStreamCreate(stream, 0);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    TRY(need_context());
    return (cudaError_t)driver->cuStreamDestroy(stream);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    TRY(need_context());
    return (cudaError_t)driver->cuStreamBeginCapture(stream, (CUstreamCaptureMode)mode);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph)
{
    TRY(need_context());
    return (cudaError_t)driver->cuStreamEndCapture(stream, graph);
}

cudaError_t cudaMalloc(void **address, size_t size)
{
    TRY(need_context());
    return (cudaError_t)driver->cuMemAlloc((CUdeviceptr *)address, size);
}

cudaError_t cudaDeviceSynchronize(void)
{
    TRY(need_context());
    return (cudaError_t)driver->cuCtxSynchronize();
}

/* These do not call the driver's, so only the runtime's hooks can see them. */
__attribute__((visibility("default"))) cudaError_t cudaProfilerStart(void)
{
    return need_context();
}

__attribute__((visibility("default"))) cudaError_t cudaProfilerStop(void)
{
    return need_context();
}

cudaError_t cudaDeviceReset(void)
{
    CUdevice device;
    TRY(need_context());
    TRY(driver->cuCtxGetDevice(&device));
    return (cudaError_t)driver->cuDevicePrimaryCtxReset(device);
}

cudaError_t cudaRuntimeGetVersion(int *version)
{
    *version = RUNTIME_MAJOR * 1000;
    return cudaSuccess;
}
