/* What nvcc would make of a program that launches in every way the runtime offers. Also built as a
 * plugin. */
#include "check.h"
#include "images.h"
#include "registration.h"

#define TEXT_OF(value) #value
#define NAME_IN(major, name) name "_" TEXT_OF(major)
#define NAME(name) NAME_IN(RUNTIME_MAJOR, name)

enum {
    PLAIN,
    EX,
    COOPERATIVE,
    CHEVRONS,
    REPLAYED,
    KERNEL_COUNT
};

static const char *const names[] = {NAME("plain"), NAME("ex"), NAME("cooperative"),
                                    NAME("chevrons"), NAME("replayed")};
static const struct fatbin fatbin = FATBIN(ENTRY(NAME("plain")) ENTRY(NAME("ex")) ENTRY(
    NAME("cooperative")) ENTRY(NAME("chevrons")) ENTRY(NAME("replayed")));
static struct fatbin_wrapper wrapper = FATBIN_WRAPPER(fatbin);

/* Only the address of a host stub matters. */
static const long stubs[KERNEL_COUNT];
static void **binary;

static const dim3 grid = {4, 2, 1};
static const dim3 block = {256, 1, 1};

static void unregister_kernels(void)
{
    __cudaUnregisterFatBinary(binary);
}

__attribute__((constructor)) static void register_kernels(void)
{
    binary = __cudaRegisterFatBinary(&wrapper);
    for (int i = 0; i < KERNEL_COUNT; i++)
        __cudaRegisterFunction(binary, (const char *)&stubs[i], (char *)names[i], names[i], -1,
                               NULL, NULL, NULL, NULL, NULL);
    __cudaRegisterFatBinaryEnd(binary);
    OK(atexit(unregister_kernels));
}

static void launch_with_chevrons(void)
{
#if RUNTIME_MAJOR >= 13
    cudaKernel_t kernel;
    OK(__cudaGetKernel(&kernel, &stubs[CHEVRONS]));
    OK(__cudaLaunchKernel(kernel, grid, block, NULL, 0, NULL));
    OK(__cudaLaunchKernel_ptsz(kernel, grid, block, NULL, 0, NULL));
#else
    OK(cudaLaunchKernel(&stubs[CHEVRONS], grid, block, NULL, 0, NULL));
    OK(cudaLaunchKernel_ptsz(&stubs[CHEVRONS], grid, block, NULL, 0, NULL));
#endif
}

static void launch_in_graph(void)
{
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cudaLaunchKernel(&stubs[REPLAYED], grid, block, NULL, 0, stream));
    OK(cudaLaunchKernel(&stubs[REPLAYED], grid, block, NULL, 0, stream));
    OK(cudaStreamEndCapture(stream, &graph));
    OK(cudaGraphInstantiate(&exec, graph, 0));
    OK(cudaGraphLaunch(exec, NULL));
    OK(cudaGraphLaunch_ptsz(exec, NULL));
}

/* Each form once on the legacy default stream and once on the per-thread one. */
EXPORTED void every_form(void)
{
    cudaLaunchConfig_t config = {.gridDim = grid, .blockDim = block};
    OK(cudaLaunchKernel(&stubs[PLAIN], grid, block, NULL, 0, NULL));
    OK(cudaLaunchKernel_ptsz(&stubs[PLAIN], grid, block, NULL, 0, NULL));
    OK(cudaLaunchKernelExC(&config, &stubs[EX], NULL));
    OK(cudaLaunchKernelExC_ptsz(&config, &stubs[EX], NULL));
    OK(cudaLaunchCooperativeKernel(&stubs[COOPERATIVE], grid, block, NULL, 0, NULL));
    OK(cudaLaunchCooperativeKernel_ptsz(&stubs[COOPERATIVE], grid, block, NULL, 0, NULL));
    launch_with_chevrons();
    launch_in_graph();
}

static void refused(void)
{
    EXPECT(cudaLaunchKernel(&stubs[PLAIN], (dim3){0, 1, 1}, block, NULL, 0, NULL),
           cudaErrorInvalidValue);
    EXPECT(cudaLaunchKernel(&wrapper, grid, block, NULL, 0, NULL), cudaErrorInvalidResourceHandle);
}

static void reset(void)
{
    OK(cudaLaunchKernel(&stubs[PLAIN], grid, block, NULL, 0, NULL));
    OK(cudaDeviceReset());
    OK(cudaLaunchKernel(&stubs[EX], grid, block, NULL, 0, NULL));
    OK(cudaLaunchKernel(&stubs[PLAIN], grid, block, NULL, 0, NULL));
}

static void only_register(void)
{
}

MAIN(SCENARIO(every_form), SCENARIO(refused), SCENARIO(reset), SCENARIO(only_register))
