/* Hooks the loading of modules and libraries, and the calls that return their kernels. */
#include "hook.h"
#include "record/cuda/kernels.h"
#include "record/cuda/modules.h"

#include <cuda.h>
#include <string.h>

/* The code comes from `image` or from `file`. `range` names the NVTX range around the load. */
#define LOAD_HANDLER(handler, range, image, file) \
    AFTER_TIMING(                                 \
        handler, FAMILY_LOAD, range,              \
        record_load(&timed, call.name, result == CUDA_SUCCESS ? *module : NULL, image, file))

#define load_module_PARAMS void **module, const void *image
#define load_module_ARGS module, image
LOAD_HANDLER(load_module, "load module", image, NULL)

#define load_module_ex_PARAMS \
    load_module_PARAMS, unsigned count, CUjit_option *options, void **values
#define load_module_ex_ARGS load_module_ARGS, count, options, values
LOAD_HANDLER(load_module_ex, "load module", image, NULL)

#define load_module_file_PARAMS void **module, const char *file
#define load_module_file_ARGS module, file
LOAD_HANDLER(load_module_file, "load module", NULL, file)

#define LIBRARY_OPTION_PARAMS                                                                   \
    CUjit_option *jit_options, void **jit_values, unsigned jit_count, CUlibraryOption *options, \
        void **values, unsigned count
#define LIBRARY_OPTION_ARGS jit_options, jit_values, jit_count, options, values, count

#define load_library_PARAMS load_module_PARAMS, LIBRARY_OPTION_PARAMS
#define load_library_ARGS load_module_ARGS, LIBRARY_OPTION_ARGS
LOAD_HANDLER(load_library, "load library", image, NULL)

#define load_library_file_PARAMS load_module_file_PARAMS, LIBRARY_OPTION_PARAMS
#define load_library_file_ARGS load_module_file_ARGS, LIBRARY_OPTION_ARGS
LOAD_HANDLER(load_library_file, "load library", NULL, file)

#define unload_PARAMS void *module
#define unload_ARGS module
HANDLER(unload)
{
    struct unload running = record_unload_begin(module);
    int result = FORWARD_WAITING(unload);
    record_unload_end(running, module, result);
    return result;
}

#define get_function_PARAMS void **function, void *module, const char *name
#define get_function_ARGS function, module, name
AFTER_WAITING(get_function, record_function(*function, module, name))

#define enumerate_functions_PARAMS void **functions, unsigned count, void *module
#define enumerate_functions_ARGS functions, count, module
AFTER_SUCCESS(enumerate_functions,
              record_functions(functions, count, module, strstr(call.name, "Library")))

#define get_library_module_PARAMS CUmodule *module, CUlibrary library
#define get_library_module_ARGS module, library
AFTER_WAITING(get_library_module, record_module_alias(*module, library))

#define get_kernel_function_PARAMS CUfunction *function, CUkernel kernel
#define get_kernel_function_ARGS function, kernel
HOT_HANDLER(get_kernel_function)
{
    int result = FORWARD(get_kernel_function);
    if (result == CUDA_SUCCESS)
        record_function_alias(*function, kernel);
    return result;
}

HOT_THUNK(cuKernelGetFunction, get_kernel_function)

DRIVER_MODULE_HOOKS(DRIVER_HOOK)
