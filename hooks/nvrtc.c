/* Hooks NVRTC, to record the inputs, the time and the outputs of each compile. */
#include "fetch.h"
#include "hook.h"
#include "record/core/caller_state.h"
#include "record/cuda/compiles.h"

#include <stdlib.h>

#define create_program_PARAMS                                               \
    void **program, const char *source, const char *name, int header_count, \
        const char *const *headers, const char *const *header_names
#define create_program_ARGS program, source, name, header_count, headers, header_names
HANDLER(create_program)
{
    int result = FORWARD(create_program);
    if (result != 0)
        return result;
    struct build *build = build_start(*program, name && *name ? name : "default_program");
    build_add_text(build, TRACE_PART_SOURCE, NULL, source);
    for (int i = 0; headers && header_names && i < header_count; i++)
        build_add_text(build, TRACE_PART_HEADER, header_names[i], headers[i]);
    return result;
}

#define add_expression_PARAMS void *program, const char *expression
#define add_expression_ARGS program, expression
HANDLER(add_expression)
{
    uint32_t calls_before = calls_recorded(FAMILY_COMPILE);
    int result = FORWARD(add_expression);
    if (call_is_innermost(FAMILY_COMPILE, calls_before) && result == 0)
        build_add_text(build_of(program), TRACE_PART_EXPRESSION, NULL, expression);
    return result;
}

/* The program may never ask for the outputs, but we need them to match loads by content. */
static void record_results(struct call call, void *program, struct build *build,
                           const struct timed_call *timed)
{
    KEEP_CALLER_STATE();
    bool failed = timed->event.result != 0;
    struct fetched log = {0};
    if (failed && program)
        log = fetch(call.real, program, "nvrtcGet", "ProgramLog", "");
    trace_ref compile = record_compile(build, TRACE_NVRTC, timed, log.bytes);
    free(log.bytes);

    static const char *const outputs[] = {"CUBIN", "PTX", "LTOIR", "TileIR"};
    bool listed = false;
    for (size_t i = 0; compile && !failed && i < sizeof outputs / sizeof *outputs; i++) {
        struct fetched output = fetch(call.real, program, "nvrtcGet", outputs[i], "");
        record_output(compile, output.bytes, output.size, !listed);
        listed |= output.bytes != NULL;
        free(output.bytes);
    }
}

#define compile_program_PARAMS void *program, int option_count, const char *const *options
#define compile_program_ARGS program, option_count, options
HANDLER(compile_program)
{
    /* This is NULL for cuDNN, which creates its programs privately and scrambles their options. */
    struct build *build = build_of(program);
    struct timed_call timed =
        timed_call_begin(FAMILY_COMPILE, call.name, build_range_name(build), call.caller);
    int result = FORWARD(compile_program);
    if (timed_call_end(&timed, result)) {
        build_add_options(build, option_count > 0 ? option_count : 0, options);
        record_results(call, program, build, &timed);
    }
    return result;
}

#define destroy_program_PARAMS void **program
#define destroy_program_ARGS program
BEFORE_CALL(destroy_program, build_end(program ? *program : NULL))

#define NVRTC_HOOK(symbol, handler, since) TOOLKIT_HOOK(symbol, handler, "libnvrtc")
NVRTC_HOOKS(NVRTC_HOOK)
