/* A small heat equation solver: kernels compiled by NVRTC, launched directly and from a graph. */
#include <cuda.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) require((int)(call), #call)

enum {
    SIDE = 512,
    CELLS = SIDE * SIDE,
    REPLAYS = 200
};
enum {
    FILL,
    HEAT_EDGE,
    DIFFUSE,
    MEAN,
    PEAK,
    KERNELS
};

static const char *const expressions[KERNELS] = {
    [FILL] = "heat::fill<float>",
    [HEAT_EDGE] = "heat::hold_edge<float, 100>",
    [DIFFUSE] = "heat::diffuse<float, heat::FivePoint>",
    [MEAN] = "heat::reduce<float, heat::Mean>",
    [PEAK] = "heat::reduce<float, heat::Peak>",
};

static const char source[] =
    "namespace heat {\n"
    "struct FivePoint { template <class T> __device__ T operator()(const T *at, int side) {\n"
    "    return (at[-1] + at[1] + at[-side] + at[side]) / 4; } };\n"
    "struct Mean { __device__ void operator()(float *out, float x, int cells) {\n"
    "    atomicAdd(out, x / cells); } };\n"
    "struct Peak { __device__ void operator()(float *out, float x, int) {\n"
    "    atomicMax((int *)out, __float_as_int(x)); } };\n"
    "__device__ int column() { return blockIdx.x * blockDim.x + threadIdx.x; }\n"
    "template <class T> __global__ void fill(T *out, const T *, int) { out[column()] = 0; }\n"
    "template <class T, int Degrees> __global__ void hold_edge(T *out, const T *, int) {\n"
    "    out[column()] = Degrees; }\n"
    "template <class T, class Stencil> __global__ void diffuse(T *out, const T *in, int side) {\n"
    "    int x = column(), y = blockIdx.y * blockDim.y + threadIdx.y, at = y * side + x;\n"
    "    if (x && y && x < side - 1 && y < side - 1) out[at] = Stencil()(in + at, side); }\n"
    "template <class T, class Op> __global__ void reduce(T *out, const T *in, int side) {\n"
    "    Op()(out, in[column()], side * side); }\n"
    "}\n";

struct shape {
    unsigned grid_x, grid_y, block_x, block_y;
};

static CUfunction kernels[KERNELS];
static CUstream stream;

static void require(int error, const char *what)
{
    if (!error)
        return;
    fprintf(stderr, "demo: %s failed with error %d\n", what, error);
    exit(1);
}

static void compile_kernels(CUdevice device)
{
    int major, minor;
    char target[32];
    CHECK(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    CHECK(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
    snprintf(target, sizeof target, "-arch=sm_%d%d", major, minor);

    nvrtcProgram program;
    CHECK(nvrtcCreateProgram(&program, source, "heat.cu", 0, NULL, NULL));
    for (int i = 0; i < KERNELS; i++)
        CHECK(nvrtcAddNameExpression(program, expressions[i]));
    CHECK(nvrtcCompileProgram(program, 1, (const char *[]){target}));

    size_t size;
    CHECK(nvrtcGetCUBINSize(program, &size));
    char *image = malloc(size);
    require(!image, "malloc");
    CHECK(nvrtcGetCUBIN(program, image));
    CUmodule module;
    CHECK(cuModuleLoadData(&module, image));
    free(image);

    for (int i = 0; i < KERNELS; i++) {
        const char *symbol;
        CHECK(nvrtcGetLoweredName(program, expressions[i], &symbol));
        CHECK(cuModuleGetFunction(&kernels[i], module, symbol));
    }
    CHECK(nvrtcDestroyProgram(&program));
}

static void launch(int kernel, struct shape shape, CUdeviceptr out, CUdeviceptr in)
{
    int side = SIDE;
    void *arguments[] = {&out, &in, &side};
    CHECK(cuLaunchKernel(kernels[kernel], shape.grid_x, shape.grid_y, 1, shape.block_x,
                         shape.block_y, 1, 0, stream, arguments, NULL));
}

int main(void)
{
    const struct shape all = {CELLS / 256, 1, 256, 1}, edge = {SIDE / 128, 1, 128, 1},
                       tiles = {SIDE / 32, SIDE / 8, 32, 8}, one = {1, 1, 1, 1};
    CUdevice device;
    CUcontext context;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    compile_kernels(device);

    CUdeviceptr plates[2], result;
    CHECK(cuMemAlloc(&result, sizeof(float)));
    for (int i = 0; i < 2; i++) {
        CHECK(cuMemAlloc(&plates[i], CELLS * sizeof(float)));
        launch(FILL, all, plates[i], 0);
        launch(HEAT_EDGE, edge, plates[i], 0);
    }

    CUgraph graph;
    CUgraphExec two_steps;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch(DIFFUSE, tiles, plates[1], plates[0]);
    launch(DIFFUSE, tiles, plates[0], plates[1]);
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiate(&two_steps, graph, 0));

    for (int replay = 1; replay <= REPLAYS; replay++) {
        CHECK(cuGraphLaunch(two_steps, stream));
        if (replay % 10 == 0) {
            launch(FILL, one, result, 0);
            launch(replay == REPLAYS ? PEAK : MEAN, all, result, plates[0]);
        }
    }
    CHECK(cuStreamSynchronize(stream));
    printf("demo: %d time steps on a %d x %d plate\n", 2 * REPLAYS, SIDE, SIDE);
    return 0;
}
