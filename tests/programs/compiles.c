/* Compiles with the real NVRTC: the linked one, or those whose paths are the arguments. */
#include "support.h"

#include <dlfcn.h>
#include <nvrtc.h>

#ifdef LINKED_NVRTC
#define NVRTC(name) name
#else
static void *library;
#define NVRTC(name) ((__typeof__(name) *)dlsym(library, #name))
#endif

static nvrtcProgram compile(const char *name, const char *source, nvrtcResult expected)
{
    static const char *const options[] = {"--gpu-architecture=sm_80"};
    nvrtcProgram program;
    OK(NVRTC(nvrtcCreateProgram)(&program, source, name, 0, NULL, NULL));
    EXPECT(NVRTC(nvrtcCompileProgram)(program, 1, options), expected);
    return program;
}

static CUmodule load(nvrtcProgram program, __typeof__(nvrtcGetPTXSize) *get_size,
                     __typeof__(nvrtcGetPTX) *get_image)
{
    size_t size;
    CUmodule module;
    OK(get_size(program, &size));
    char *image = malloc(size);
    OK(get_image(program, image));
    OK(NVRTC(nvrtcDestroyProgram)(&program));
    OK(cuModuleLoadData(&module, image));
    free(image);
    return module;
}

/* Prints NVRTC's major version. */
static void compile_and_launch(void)
{
    int major, minor;
    OK(NVRTC(nvrtcVersion)(&major, &minor));
    printf("%d\n", major);

    nvrtcProgram program =
        compile("fill.cu", "extern \"C\" __global__ void fill(int *x) { *x = 1; }", NVRTC_SUCCESS);
    launch(function_in(load(program, NVRTC(nvrtcGetPTXSize), NVRTC(nvrtcGetPTX)), "fill"), 2);

    program = compile("scale.cu", "__global__ void scale(float *x) { *x *= 2; }", NVRTC_SUCCESS);
    launch(function_in(load(program, NVRTC(nvrtcGetCUBINSize), NVRTC(nvrtcGetCUBIN)), "_Z5scalePf"),
           3);

    program = compile("broken.cu", "this is not CUDA", NVRTC_ERROR_COMPILATION);
    OK(NVRTC(nvrtcDestroyProgram)(&program));
}

int main(int argc, char **argv)
{
    use_device(0);
#ifdef LINKED_NVRTC
    (void)argc, (void)argv;
    compile_and_launch();
#else
    for (int i = 1; i < argc; i++) {
        library = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
        ASSERT(library);
        compile_and_launch();
    }
#endif
    return 0;
}
