/* Tells the packages that write kernels from those that only compile and load them. */
#include "names/author.h"

#include "names/origin.h"
#include "names/python.h"

/* These packages compile or load kernels for their callers. */
static const char compilers[] =
    "cuda cupy cupy_backends cupyx cutlass helion jax jaxlib kprof llvmlite numba numba_cuda "
    "nvidia_cutlass_dsl pycuda taichi tilelang torch triton tvm tvm_ffi warp";

/* Some of them have kernels of their own too. The first module that fits decides. */
static const struct {
    const char *module;
    bool writes_kernels;
} parts[] = {
    {"cupy.cuda", false},
    {"cupy._core", false},
    {"cupy._util", false},
    {"cupy._functional.vectorize", false},
    {"cupy", true},
    {"cupyx.jit", false},
    {"cupyx.profiler", false},
    {"cupyx", true},
    {"torch.sparse", true},
    {"warp.fem", true},
    {"warp._src.fem", true},
    {"warp.sparse", true},
    {"warp._src.sparse", true},
    {"pycuda.gpuarray", true},
};

static struct span package_of(const char *module)
{
    return (struct span){module, strcspn(module, "./")};
}

struct span names_package_origin(struct span package)
{
    static const char *const names[][2] = {{"torch", "pytorch"},
                                           {"cupy_backends", "cupy"},
                                           {"numba_cuda", "numba"},
                                           {"nvidia_cutlass_dsl", "cutlass"},
                                           {"__main__", "program"}};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (span_is(package, names[i][0]))
            return span_of(names[i][1]);
    return package;
}

bool names_is_compiler_module(const char *module)
{
    return span_is_one_of(package_of(module), compilers);
}

/* Inductor names its files with "c" and a hash, in whichever folder it is told to use. */
static bool is_from_inductor(const char *file)
{
    enum {
        NAME_LENGTH = 52
    };
    const char *name = basename(file);
    return *name == 'c' && strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == NAME_LENGTH;
}

static bool only_compiles(const char *file, const char *module)
{
    if (!names_is_compiler_module(module))
        return names_python_code(file, module) == PYTHON_FRAMEWORK || is_from_inductor(file);
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        if (names_python_is_in(module, parts[i].module))
            return !parts[i].writes_kernels;
    return true;
}

struct span names_python_author(const char *file, const char *module)
{
    if (only_compiles(file, module))
        return span_of("");
    /* `python -c`, the prompt and a notebook's cells have no module with a lasting name. */
    if (*file == '<' || strstr(file, "/ipykernel_"))
        return span_of("program");
    return names_package_origin(package_of(module));
}

static struct span package_of_object(const char *path)
{
    const char *installed = names_python_package_path(path);
    if (installed)
        return package_of(installed);
    const char *name = basename(path);
    if (!strstr(name, ".cpython-") && !strstr(name, ".abi3."))
        return span_of("");
    /* A package that is not in site-packages does not show where its folder starts. */
    if (strstr(path, "/cupy/") || strstr(path, "/cupy_backends/"))
        return span_of("cupy");
    if (strstr(path, "/cuda/bindings/") || strstr(path, "/cuda/core/"))
        return span_of("cuda");
    return *name == '_' ? span_of("") : package_of(name);
}

struct span names_object_author(const char *path)
{
    return names_package_origin(package_of_object(path));
}

static bool starts_with_any(const char *name, const char *starts)
{
    for (struct span start; span_next_word(&starts, " ", &start);)
        if (strncmp(name, start.start, start.length) == 0)
            return true;
    return false;
}

enum caller_kind names_caller_kind(const char *path)
{
    const char *name = basename(path);
    if (starts_with_any(name, "cuda_utils. libtorch_python."))
        return CALLER_FRAMEWORK;
    if (starts_with_any(name, "libffi _ctypes _cffi_backend python libpython libcudart"))
        return CALLER_BINDING;
    bool is_framework = !names_library(name) && span_is_one_of(package_of_object(path), compilers);
    return is_framework ? CALLER_FRAMEWORK : CALLER_AUTHOR;
}

bool names_is_in_package(const char *file, const char *module)
{
    return strchr(module, '.') || span_ends_with(span_of(file), "/__init__.py") ||
           names_python_package_path(file);
}
