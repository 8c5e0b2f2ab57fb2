/* Modules and their functions, which belong to a context; libraries and their kernels, which do
 * not. */
#include "driver.h"

struct CUlib_st {
    struct handle handle;
    struct list kernels;
    struct list modules; /* one for each context that has asked */
};

static CUfunction function_new(enum kind kind, struct kernel_code code)
{
    CUfunction function = handle_new(kind, sizeof *function);
    function->code = code;
    function->code.name = strdup(code.name);
    function->carveout = CU_SHAREDMEM_CARVEOUT_DEFAULT;
    function->executions = tally_counter(code.name);
    function->block[0] = function->block[1] = function->block[2] = 1;
    return function;
}

static void codes_free(struct list *codes)
{
    for (size_t i = 0; i < codes->count; i++) {
        struct kernel_code *code = codes->items[i];
        free(code->name);
        free(code);
    }
    list_clear(codes);
}

/* Backwards, so that the next load gets the same handles in the same order. */
static void functions_free(struct list *functions)
{
    for (size_t i = functions->count; i-- > 0;) {
        CUfunction function = functions->items[i];
        free(function->code.name);
        handle_free(function);
    }
    list_clear(functions);
}

static CUresult functions_find(const struct list *functions, const char *name, CUfunction *found)
{
    REQUIRE(name && found, CUDA_ERROR_INVALID_VALUE);
    for (size_t i = 0; i < functions->count; i++) {
        CUfunction function = functions->items[i];
        if (strcmp(function->code.name, name) == 0) {
            *found = function;
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_NOT_FOUND;
}

static CUmodule module_new(CUcontext context)
{
    CUmodule module = handle_new(MODULE, sizeof *module);
    module->context = context;
    module->next = context->modules;
    if (module->next)
        module->next->previous = module;
    context->modules = module;
    return module;
}

static CUfunction module_add(CUmodule module, struct kernel_code code)
{
    CUfunction function = function_new(FUNCTION, code);
    function->module = module;
    list_append(&module->functions, function);
    return function;
}

void module_free(CUmodule module)
{
    if (module->previous)
        module->previous->next = module->next;
    else
        module->context->modules = module->next;
    if (module->next)
        module->next->previous = module->previous;
    if (module->library)
        list_remove(&module->library->modules, module);
    functions_free(&module->functions);
    handle_free(module);
}

API cuModuleLoadData(CUmodule *module, const void *image)
{
    ENTER();
    TRY(context_check());
    struct list codes = {0};
    TRY(image_kernels(image, &codes));
    *module = module_new(current_context);
    for (size_t i = 0; i < codes.count; i++)
        module_add(*module, *(struct kernel_code *)codes.items[i]);
    codes_free(&codes);
    return CUDA_SUCCESS;
}

API cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count, CUjit_option *options,
                       void **values)
{
    REQUIRE(count == 0 || (options && values), CUDA_ERROR_INVALID_VALUE);
    return cuModuleLoadData(module, image);
}

API cuModuleLoadFatBinary(CUmodule *module, const void *image)
{
    return cuModuleLoadData(module, image);
}

API cuModuleLoad(CUmodule *module, const char *path)
{
    size_t size;
    char *image = image_read(path, &size);
    REQUIRE(image, CUDA_ERROR_FILE_NOT_FOUND);
    CUresult result = cuModuleLoadData(module, image);
    free(image);
    return result;
}

API cuModuleUnload(CUmodule module)
{
    ENTER();
    REQUIRE(handle_is(module, MODULE), CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(!module->library, CUDA_ERROR_NOT_PERMITTED);
    module_free(module);
    return CUDA_SUCCESS;
}

API cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    ENTER();
    REQUIRE(handle_is(module, MODULE), CUDA_ERROR_INVALID_HANDLE);
    return functions_find(&module->functions, name, function);
}

API cuFuncGetModule(CUmodule *module, CUfunction function)
{
    ENTER();
    REQUIRE(handle_is(function, FUNCTION), CUDA_ERROR_INVALID_HANDLE);
    *module = function->module;
    return CUDA_SUCCESS;
}

API cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *jit_options,
                      void **jit_values, unsigned jit_count, CUlibraryOption *options,
                      void **values, unsigned count)
{
    ENTER();
    REQUIRE(jit_count == 0 || (jit_options && jit_values), CUDA_ERROR_INVALID_VALUE);
    REQUIRE(count == 0 || (options && values), CUDA_ERROR_INVALID_VALUE);
    struct list codes = {0};
    TRY(image_kernels(image, &codes));
    *library = handle_new(LIBRARY, sizeof **library);
    for (size_t i = 0; i < codes.count; i++) {
        CUfunction kernel = function_new(KERNEL, *(struct kernel_code *)codes.items[i]);
        kernel->library = *library;
        list_append(&(*library)->kernels, kernel);
    }
    codes_free(&codes);
    return CUDA_SUCCESS;
}

API cuLibraryLoadFromFile(CUlibrary *library, const char *path, CUjit_option *jit_options,
                          void **jit_values, unsigned jit_count, CUlibraryOption *options,
                          void **values, unsigned count)
{
    size_t size;
    char *image = image_read(path, &size);
    REQUIRE(image, CUDA_ERROR_FILE_NOT_FOUND);
    CUresult result = cuLibraryLoadData(library, image, jit_options, jit_values, jit_count, options,
                                        values, count);
    free(image);
    return result;
}

API cuLibraryUnload(CUlibrary library)
{
    ENTER();
    REQUIRE(handle_is(library, LIBRARY), CUDA_ERROR_INVALID_HANDLE);
    while (library->modules.count)
        module_free(library->modules.items[0]);
    list_clear(&library->modules);
    functions_free(&library->kernels);
    handle_free(library);
    return CUDA_SUCCESS;
}

API cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name)
{
    ENTER();
    REQUIRE(handle_is(library, LIBRARY), CUDA_ERROR_INVALID_HANDLE);
    return functions_find(&library->kernels, name, (CUfunction *)kernel);
}

static CUmodule library_module(CUlibrary library, CUcontext context)
{
    for (size_t i = 0; i < library->modules.count; i++) {
        CUmodule module = library->modules.items[i];
        if (module->context == context)
            return module;
    }
    CUmodule module = module_new(context);
    module->library = library;
    for (size_t i = 0; i < library->kernels.count; i++) {
        CUfunction kernel = library->kernels.items[i];
        module_add(module, kernel->code)->carveout = kernel->carveout;
    }
    list_append(&library->modules, module);
    return module;
}

API cuLibraryGetModule(CUmodule *module, CUlibrary library)
{
    ENTER();
    TRY(context_check());
    REQUIRE(handle_is(library, LIBRARY), CUDA_ERROR_INVALID_HANDLE);
    *module = library_module(library, current_context);
    return CUDA_SUCCESS;
}

CUfunction kernel_function(CUkernel kernel, CUcontext context)
{
    CUfunction function = (CUfunction)kernel;
    kernel_load(function, context->device);
    functions_find(&library_module(function->library, context)->functions, function->code.name,
                   &function);
    return function;
}

API cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
    ENTER();
    TRY(context_check());
    REQUIRE(handle_is(kernel, KERNEL), CUDA_ERROR_INVALID_HANDLE);
    *function = kernel_function(kernel, current_context);
    return CUDA_SUCCESS;
}

#if DRIVER_VERSION >= 12030
static CUresult get_name(const char **name, CUfunction function, enum kind kind)
{
    TRY(driver_state);
    REQUIRE(name && function, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(handle_is(function, kind), CUDA_ERROR_INVALID_HANDLE);
    *name = function->code.name;
    return CUDA_SUCCESS;
}

API cuFuncGetName(const char **name, CUfunction function)
{
    return get_name(name, function, FUNCTION);
}

API cuKernelGetName(const char **name, CUkernel kernel)
{
    return get_name(name, (CUfunction)kernel, KERNEL);
}
#endif

#if DRIVER_VERSION >= 12040
API cuModuleGetFunctionCount(unsigned *count, CUmodule module)
{
    ENTER();
    REQUIRE(handle_is(module, MODULE), CUDA_ERROR_INVALID_HANDLE);
    *count = module->functions.count;
    return CUDA_SUCCESS;
}

API cuModuleEnumerateFunctions(CUfunction *functions, unsigned count, CUmodule module)
{
    ENTER();
    REQUIRE(handle_is(module, MODULE), CUDA_ERROR_INVALID_HANDLE);
    for (size_t i = 0; i < count && i < module->functions.count; i++)
        functions[i] = module->functions.items[i];
    return CUDA_SUCCESS;
}

API cuLibraryGetKernelCount(unsigned *count, CUlibrary library)
{
    ENTER();
    REQUIRE(handle_is(library, LIBRARY), CUDA_ERROR_INVALID_HANDLE);
    *count = library->kernels.count;
    return CUDA_SUCCESS;
}

API cuLibraryEnumerateKernels(CUkernel *kernels, unsigned count, CUlibrary library)
{
    ENTER();
    REQUIRE(handle_is(library, LIBRARY), CUDA_ERROR_INVALID_HANDLE);
    for (size_t i = 0; i < count && i < library->kernels.count; i++)
        kernels[i] = library->kernels.items[i];
    return CUDA_SUCCESS;
}
#endif

#if DRIVER_VERSION >= 12050
API cuKernelGetLibrary(CUlibrary *library, CUkernel kernel)
{
    ENTER();
    REQUIRE(handle_is(kernel, KERNEL), CUDA_ERROR_INVALID_HANDLE);
    *library = ((CUfunction)kernel)->library;
    return CUDA_SUCCESS;
}
#endif
