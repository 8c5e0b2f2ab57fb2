/* Hooks the driver's linker, the cuLink functions. */
#include "hook.h"
#include "record/core/caller_state.h"
#include "record/cuda/compiles.h"
#include "record/cuda/image.h"

#include <cuda.h>
#include <stdio.h>

#define JIT_OPTION_PARAMS unsigned option_count, CUjit_option *options, void **values
#define JIT_OPTION_ARGS option_count, options, values

/* These are the options whose value is a number that changes the code. */
static const char *const option_names[] = {
    [CU_JIT_MAX_REGISTERS] = "CU_JIT_MAX_REGISTERS",
    [CU_JIT_OPTIMIZATION_LEVEL] = "CU_JIT_OPTIMIZATION_LEVEL",
    [CU_JIT_TARGET] = "CU_JIT_TARGET",
    [CU_JIT_GENERATE_DEBUG_INFO] = "CU_JIT_GENERATE_DEBUG_INFO",
    [CU_JIT_GENERATE_LINE_INFO] = "CU_JIT_GENERATE_LINE_INFO",
    [CU_JIT_CACHE_MODE] = "CU_JIT_CACHE_MODE",
};

static void add_options(struct build *build, JIT_OPTION_PARAMS)
{
    KEEP_CALLER_STATE();
    for (unsigned i = 0; options && values && i < option_count; i++) {
        size_t option = options[i];
        if (option < sizeof option_names / sizeof *option_names && option_names[option]) {
            char text[64];
            snprintf(text, sizeof text, "%s=%u", option_names[option],
                     (unsigned)(uintptr_t)values[i]);
            build_add_text(build, TRACE_PART_OPTION, NULL, text);
        }
    }
}

static uintptr_t value_of(CUjit_option wanted, JIT_OPTION_PARAMS)
{
    for (unsigned i = 0; options && values && i < option_count; i++)
        if (options[i] == wanted)
            return (uintptr_t)values[i];
    return 0;
}

#define create_link_PARAMS JIT_OPTION_PARAMS, CUlinkState *link
#define create_link_ARGS JIT_OPTION_ARGS, link
HANDLER(create_link)
{
    /* The driver overwrites the buffer's size with the log's. */
    unsigned log_size = value_of(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, JIT_OPTION_ARGS);
    int result = FORWARD(create_link);
    if (result == CUDA_SUCCESS) {
        struct build *build = build_start(*link, NULL);
        add_options(build, JIT_OPTION_ARGS);
        build_watch_log(build, (const char *)value_of(CU_JIT_ERROR_LOG_BUFFER, JIT_OPTION_ARGS),
                        log_size);
    }
    return result;
}

static void record_input(CUlinkState link, const struct timed_call *timed, struct link_input input,
                         JIT_OPTION_PARAMS)
{
    struct build *build = build_of(link);
    add_options(build, JIT_OPTION_ARGS);
    build_add_input(build, timed, input);
    if (timed->event.result != CUDA_SUCCESS)
        record_compile(build, TRACE_CULINK, timed, NULL);
}

#define link_data_PARAMS                                                              \
    CUlinkState link, CUjitInputType type, void *data, size_t size, const char *name, \
        JIT_OPTION_PARAMS
#define link_data_ARGS link, type, data, size, name, JIT_OPTION_ARGS
AFTER_TIMING(link_data, FAMILY_COMPILE, "link input",
             record_input(link, &timed, INPUT_DATA(name, data, size), JIT_OPTION_ARGS))

#define link_file_PARAMS CUlinkState link, CUjitInputType type, const char *path, JIT_OPTION_PARAMS
#define link_file_ARGS link, type, path, JIT_OPTION_ARGS
AFTER_TIMING(link_file, FAMILY_COMPILE, "link input",
             record_input(link, &timed, INPUT_FILE(path), JIT_OPTION_ARGS))

#define complete_link_PARAMS CUlinkState link, void **cubin, size_t *size
#define complete_link_ARGS link, cubin, size
HANDLER(complete_link)
{
    struct timed_call timed = timed_call_begin(FAMILY_COMPILE, call.name, "link", call.caller);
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
BEFORE_CALL(destroy_link, build_end(link))

DRIVER_LINK_HOOKS(DRIVER_HOOK)
