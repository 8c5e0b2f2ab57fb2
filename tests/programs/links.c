/* Calls NVRTC and nvJitLink as their headers do. Tests build it against each toolkit. */
#include "support.h"

#include <nvJitLink.h>
#include <nvrtc.h>

static void add(nvJitLinkHandle link, const char *name, const char *source)
{
    static const char *const options[] = {"-arch=sm_80", "-dlto", "-rdc=true"};
    nvrtcProgram program;
    size_t size;
    OK(nvrtcCreateProgram(&program, source, name, 0, NULL, NULL));
    OK(nvrtcCompileProgram(program, 3, options));
    OK(nvrtcGetLTOIRSize(program, &size));
    char *code = malloc(size);
    OK(nvrtcGetLTOIR(program, code));
    OK(nvrtcDestroyProgram(&program));
    OK(nvJitLinkAddData(link, NVJITLINK_INPUT_LTOIR, code, size, name));
    free(code);
}

int main(void)
{
    const char *options[] = {"-arch=sm_80", "-lto", "--no-cache"};
    nvJitLinkHandle link;
    OK(nvJitLinkCreate(&link, 3, options));
    add(link, "main.cu",
        "__device__ int one(); extern \"C\" __global__ void fill(int *x) { *x = one(); }");
    add(link, "one.cu", "__device__ int one() { return 1; }");
    OK(nvJitLinkComplete(link));

    size_t size;
    OK(nvJitLinkGetLinkedCubinSize(link, &size));
    void *cubin = malloc(size);
    OK(nvJitLinkGetLinkedCubin(link, cubin));
    OK(nvJitLinkDestroy(&link));

    CUmodule module;
    use_device(0);
    OK(cuModuleLoadData(&module, cubin));
    free(cubin);
    launch(function_in(module, "fill"), 3);
    return 0;
}
