/* Hooks nvJitLink, which links PTX, cubins and LTO code at run time. */
#include "fetch.h"
#include "hook.h"
#include "record/core/caller_state.h"
#include "record/cuda/compiles.h"

#include <stdlib.h>
#include <string.h>

/* Some hundred thunks call each of these handlers, so inlining would waste space. */
#define SHARED_HANDLER(handler) __attribute__((noinline)) HANDLER(handler)

#define create_link_PARAMS void **link, uint32_t option_count, const char **options
#define create_link_ARGS link, option_count, options
SHARED_HANDLER(create_link)
{
    int result = FORWARD(create_link);
    if (result == 0)
        build_add_options(build_start(*link, TRACE_NVJITLINK, NULL), option_count, options);
    return result;
}

/* Uses the same version suffix as the caller, which its copy of the library is sure to have. */
static struct fetched fetch_result(struct call call, void *link, const char *what)
{
    const char *suffix = strchr(call.name + 2, '_');
    return fetch(call.real, link, suffix ? "__nvJitLinkGet" : "nvJitLinkGet", what,
                 suffix ? suffix : "");
}

static void record_link(struct call call, void *link, const struct timed_call *timed)
{
    KEEP_CALLER_STATE();
    struct build *build = build_of(link);
    if (!build)
        return;
    bool failed = timed->event.result != 0;
    /* Asking for an output that the link did not make would add to its error log. */
    const char *output = build_has_option(build, "-ptx") ? "LinkedPtx" : "LinkedCubin";
    struct fetched fetched = fetch_result(call, link, failed ? "ErrorLog" : output);
    trace_ref compile =
        record_compile(build, TRACE_NVJITLINK, timed, failed ? fetched.bytes : NULL);
    if (!failed)
        record_output(compile, fetched.bytes, fetched.size, true);
    free(fetched.bytes);
}

#define link_data_PARAMS void *link, int type, const void *data, size_t size, const char *name
#define link_data_ARGS link, type, data, size, name
SHARED_HANDLER(link_data)
{
    struct timed_call timed = timed_call_begin(FAMILY_COMPILE, "link input", call.caller);
    int result = FORWARD(link_data);
    if (timed_call_end(&timed, result)) {
        build_add_input(build_of(link), &timed, name, data, size);
        if (result != 0)
            record_link(call, link, &timed);
    }
    return result;
}

#define link_file_PARAMS void *link, int type, const char *path
#define link_file_ARGS link, type, path
SHARED_HANDLER(link_file)
{
    struct timed_call timed = timed_call_begin(FAMILY_COMPILE, "link input", call.caller);
    int result = FORWARD(link_file);
    if (timed_call_end(&timed, result)) {
        build_add_file(build_of(link), &timed, path);
        if (result != 0)
            record_link(call, link, &timed);
    }
    return result;
}

#define complete_link_PARAMS void *link
#define complete_link_ARGS link
SHARED_HANDLER(complete_link)
{
    struct timed_call timed = timed_call_begin(FAMILY_COMPILE, "link", call.caller);
    int result = FORWARD(complete_link);
    if (timed_call_end(&timed, result))
        record_link(call, link, &timed);
    return result;
}

#define destroy_link_PARAMS void **link
#define destroy_link_ARGS link
SHARED_HANDLER(destroy_link)
{
    if (link)
        build_end(*link);
    return FORWARD(destroy_link);
}

#define NVJITLINK_HOOK(symbol, handler, since) \
    TOOLKIT_HOOK(symbol, handler, LIBRARY_NVJITLINK, "libnvJitLink")
NVJITLINK_HOOKS(NVJITLINK_HOOK)
