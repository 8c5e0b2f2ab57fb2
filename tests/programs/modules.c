/* Loading and unloading code, and the reuse of handles that follows. */
#include "support.h"

static const char *write_ptx(const char *name)
{
    FILE *file = fopen("kernel.ptx", "w");
    ASSERT(file);
    fprintf(file, PTX(ENTRY("%s")), name);
    OK(fclose(file));
    return "kernel.ptx";
}

/* Each of these two launches the kernel, unloads it and gives the handle that it had. */

static CUfunction use_module(CUmodule module, const char *name, int times)
{
    CUfunction function = function_in(module, name);
    launch(function, times);
    OK(cuModuleUnload(module));
    return function;
}

static CUkernel use_library(CUlibrary library, const char *name, int times)
{
    CUkernel kernel;
    OK(cuLibraryGetKernel(&kernel, library, name));
    launch((CUfunction)kernel, times);
    OK(cuLibraryUnload(library));
    return kernel;
}

static CUlibrary load_library(const void *image)
{
    CUlibrary library;
    OK(cuLibraryLoadData(&library, image, NULL, NULL, 0, NULL, NULL, 0));
    return library;
}

static void every_form(void)
{
    static const struct fatbin fatbin = FATBIN(ENTRY("fatbin") ENTRY("wrapped"));
    static const struct fatbin_wrapper wrapper = FATBIN_WRAPPER(fatbin);
    CUmodule module;
    CUlibrary library;
    use_device(0);

    OK(cuModuleLoad(&module, write_ptx("file")));
    CUfunction function = use_module(module, "file", 1);
    OK(cuModuleLoadData(&module, PTX(ENTRY("data"))));
    ASSERT(use_module(module, "data", 2) == function);
    OK(cuModuleLoadDataEx(&module, PTX(ENTRY("data_ex")), 0, NULL, NULL));
    ASSERT(use_module(module, "data_ex", 3) == function);
    OK(cuModuleLoadFatBinary(&module, &fatbin));
    ASSERT(use_module(module, "fatbin", 4) == function);

    OK(cuLibraryLoadFromFile(&library, write_ptx("library_file"), NULL, NULL, 0, NULL, NULL, 0));
    CUkernel kernel = use_library(library, "library_file", 5);
    ASSERT(use_library(load_library(PTX(ENTRY("library_data"))), "library_data", 6) == kernel);
    use_library(load_library(&wrapper), "wrapped", 7);
}

static void failed_loads(void)
{
    CUmodule module;
    CUlibrary library;
    use_device(0);
    EXPECT(cuModuleLoad(&module, "missing.ptx"), CUDA_ERROR_FILE_NOT_FOUND);
    EXPECT(cuModuleLoadData(&module, NULL), CUDA_ERROR_INVALID_VALUE);
    EXPECT(cuModuleLoadData(&module, "x"), CUDA_ERROR_INVALID_IMAGE);
    EXPECT(cuLibraryLoadData(&library, "", NULL, NULL, 0, NULL, NULL, 0), CUDA_ERROR_INVALID_IMAGE);
    EXPECT(cuModuleUnload(NULL), CUDA_ERROR_INVALID_HANDLE);
    launch(load_function("work"), 1);
}

/* Three handles to one kernel, all of which the next library takes over. */
static void library_handles(void)
{
    use_device(0);
    for (int round = 1; round <= 2; round++) {
        const char *name = round == 1 ? "first" : "second";
        CUlibrary library = load_library(round == 1 ? PTX(ENTRY("first")) : PTX(ENTRY("second")));
        CUkernel kernel;
        CUfunction function;
        CUmodule module;
        OK(cuLibraryGetKernel(&kernel, library, name));
        OK(cuKernelGetFunction(&function, kernel));
        launch(function, round);
        OK(cuLibraryGetModule(&module, library));
        launch(function_in(module, name), 10 * round);
        use_library(library, name, 100 * round);
    }
}

static void enumerated(void)
{
    CUmodule module;
    CUfunction functions[2];
    CUkernel kernels[2];
    use_device(0);
    OK(cuModuleLoadData(&module, PTX(ENTRY("a") ENTRY("b"))));
    OK(cuModuleEnumerateFunctions(functions, 2, module));
    OK(cuLibraryEnumerateKernels(kernels, 2,
                                 load_library(PTX(ENTRY("c") ENTRY("never_launched")))));
    launch(functions[0], 1);
    launch(functions[1], 2);
    launch((CUfunction)kernels[0], 3);
}

static CUcontext create_context(void)
{
    CUresult (*create)(CUcontext *, unsigned, CUdevice);
    CUcontext context;
    OK(cuGetProcAddress("cuCtxCreate", (void **)&create, 3020, 0, NULL));
    OK(create(&context, 0, 1));
    return context;
}

/* A context's end frees its handles with no unload. */
static void context_ends(void)
{
    use_device(0);
    CUfunction first = load_function("before_reset");
    launch(first, 1);
    OK(cuDevicePrimaryCtxReset(0));
    ASSERT(load_function("before_release") == first);
    launch(first, 2);
    OK(cuDevicePrimaryCtxRelease(0));

    CUcontext context = create_context();
    ASSERT(load_function("before_destroy") == first);
    launch(first, 3);
    OK(cuCtxDestroy(context));

    use_device(0);
    ASSERT(load_function("last") == first);
    launch(first, 4);
}

/* A release that is not the last, or another context's end, frees nothing. */
static void context_survives(void)
{
    use_device(0);
    use_device(0);
    CUfunction work = load_function("work");
    launch(work, 1);
    OK(cuDevicePrimaryCtxRelease(0));
    launch(work, 10);
    OK(cuCtxDestroy(create_context()));
    launch(work, 100);
}

/* One symbol in three loads of two images. */
static void variants(void)
{
    CUmodule module;
    use_device(0);
    launch(load_function("work"), 1);
    launch(load_function("work"), 1);
    char *other = strdup(PTX(ENTRY("work") "// tuned\n"));
    OK(cuModuleLoadData(&module, other));
    free(other);
    launch(function_in(module, "work"), 1);
}

static void linked(void)
{
    char part[] = PTX(ENTRY("from_data"));
    CUlinkState state;
    CUmodule module;
    void *image;
    use_device(0);
    OK(cuLinkCreate(0, NULL, NULL, &state));
    OK(cuLinkAddData(state, CU_JIT_INPUT_PTX, part, sizeof part, "part", 0, NULL, NULL));
    OK(cuLinkAddFile(state, CU_JIT_INPUT_PTX, write_ptx("from_file"), 0, NULL, NULL));
    OK(cuLinkComplete(state, &image, NULL));
    OK(cuModuleLoadData(&module, image));
    OK(cuLinkDestroy(state));
    launch(function_in(module, "from_data"), 1);
    launch(function_in(module, "from_file"), 2);
}

/* many COUNT: launches `known` before and after that many other kernels, each in its own module. */
static void many(void)
{
    use_device(0);
    CUfunction known = load_function("known");
    launch(known, 1);
    for (int i = 0; i < number(arguments[0]); i++) {
        char name[32];
        snprintf(name, sizeof name, "kernel_%d", i);
        launch(load_function(name), 1);
    }
    launch(known, 10);
    OK(cuLaunchKernel(known, 9, 9, 9, 1, 1, 1, 0, new_stream(), NULL, NULL));
}

MAIN(SCENARIO(every_form), SCENARIO(failed_loads), SCENARIO(library_handles), SCENARIO(enumerated),
     SCENARIO(context_ends), SCENARIO(context_survives), SCENARIO(variants), SCENARIO(linked),
     SCENARIO(many))
