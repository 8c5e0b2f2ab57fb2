/* Hooks nvJitLink, which links PTX, cubins and LTO code at run time. */
#include "fetch.h"
#include "hook.h"
#include "record/core/caller_state.h"
#include "record/cuda/compiles.h"

#include <stdlib.h>
#include <string.h>

#define create_link_PARAMS void **link, uint32_t option_count, const char **options
#define create_link_ARGS link, option_count, options
AFTER_SUCCESS(create_link, build_add_options(build_start(*link, NULL), option_count, options))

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

static void record_input(struct call call, void *link, const struct timed_call *timed,
                         struct link_input input)
{
    build_add_input(build_of(link), timed, input);
    if (timed->event.result != 0)
        record_link(call, link, timed);
}

#define link_data_PARAMS void *link, int type, const void *data, size_t size, const char *name
#define link_data_ARGS link, type, data, size, name
AFTER_TIMING(link_data, FAMILY_COMPILE, "link input",
             record_input(call, link, &timed, INPUT_DATA(name, data, size)))

#define link_file_PARAMS void *link, int type, const char *path
#define link_file_ARGS link, type, path
AFTER_TIMING(link_file, FAMILY_COMPILE, "link input",
             record_input(call, link, &timed, INPUT_FILE(path)))

#define complete_link_PARAMS void *link
#define complete_link_ARGS link
AFTER_TIMING(complete_link, FAMILY_COMPILE, "link", record_link(call, link, &timed))

#define destroy_link_PARAMS void **link
#define destroy_link_ARGS link
BEFORE_CALL(destroy_link, build_end(link ? *link : NULL))

#define NVJITLINK_HOOK(symbol, handler, since) TOOLKIT_HOOK(symbol, handler, "libnvJitLink")
NVJITLINK_HOOKS(NVJITLINK_HOOK)
