/* The driver's own linker. */
#include "hook.h"
#include "record/compiles.h"
#include "record/image.h"

#include <cuda.h>

#define JIT_OPTION_PARAMS unsigned option_count, CUjit_option *options, void **values
#define JIT_OPTION_ARGS option_count, options, values

#define create_link_PARAMS JIT_OPTION_PARAMS, CUlinkState *link
#define create_link_ARGS JIT_OPTION_ARGS, link
HANDLER(create_link)
{
    int result = FORWARD(create_link);
    if (result == CUDA_SUCCESS)
        build_start(*link, TRACE_CULINK, NULL);
    return result;
}

#define link_data_PARAMS                                                              \
    CUlinkState link, CUjitInputType type, void *data, size_t size, const char *name, \
        JIT_OPTION_PARAMS
#define link_data_ARGS link, type, data, size, name, JIT_OPTION_ARGS
HANDLER(link_data)
{
    struct timed_call timed = timed_call_begin(FAMILY_COMPILE, "link input", call.caller);
    int result = FORWARD(link_data);
    if (timed_call_end(&timed, result)) {
        build_add_input(build_of(link), &timed, name, data, size);
        if (result != CUDA_SUCCESS)
            record_compile(build_of(link), TRACE_CULINK, &timed, NULL);
    }
    return result;
}

#define link_file_PARAMS CUlinkState link, CUjitInputType type, const char *path, JIT_OPTION_PARAMS
#define link_file_ARGS link, type, path, JIT_OPTION_ARGS
HANDLER(link_file)
{
    struct timed_call timed = timed_call_begin(FAMILY_COMPILE, "link input", call.caller);
    int result = FORWARD(link_file);
    if (timed_call_end(&timed, result)) {
        build_add_file(build_of(link), &timed, path);
        if (result != CUDA_SUCCESS)
            record_compile(build_of(link), TRACE_CULINK, &timed, NULL);
    }
    return result;
}

#define complete_link_PARAMS CUlinkState link, void **cubin, size_t *size
#define complete_link_ARGS link, cubin, size
HANDLER(complete_link)
{
    struct timed_call timed = timed_call_begin(FAMILY_COMPILE, "link", call.caller);
    int result = FORWARD(complete_link);
    if (timed_call_end(&timed, result)) {
        trace_ref compile = record_compile(build_of(link), TRACE_CULINK, &timed, NULL);
        if (result == CUDA_SUCCESS && cubin)
            record_output(compile, *cubin, size ? *size : IMAGE_UNBOUNDED, true);
    }
    return result;
}

#define destroy_link_PARAMS CUlinkState link
#define destroy_link_ARGS link
HANDLER(destroy_link)
{
    build_end(link);
    return FORWARD(destroy_link);
}

DRIVER_LINK_HOOKS(DRIVER_HOOK)
