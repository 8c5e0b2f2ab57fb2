/* Records run-time compiles and links, with their options, inputs and outputs. */
#include "record/cuda/compiles.h"

#include "base/vector.h"
#include "record/core/caller_state.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "record/cuda/image.h"
#include "record/cuda/image_file.h"
#include "record/cuda/repeats.h"

#include <stdio.h>

enum {
    LOG_MAX = 64 << 10,
    MOST_OUTPUTS = 256,
    RANGE_NAME_MAX = 128
};

struct part {
    enum trace_part_role role;
    char *name, *text;
    struct trace_image image;
};

struct build {
    char *name;
    char range_name[RANGE_NAME_MAX];
    VECTOR(struct part) parts;
    uint64_t input_ns;
    bool mentions_kernels;
    const char *log; /* the program's own buffer */
    size_t log_size;
};

TABLE static struct index builds;
static size_t largest_output;

static void drop_parts(struct build *build, bool options_only)
{
    size_t kept = 0;
    for (size_t i = 0; i < build->parts.count; i++) {
        struct part part = build->parts.items[i];
        if (options_only && part.role != TRACE_PART_OPTION) {
            build->parts.items[kept++] = part;
        } else {
            free(part.name);
            free(part.text);
        }
    }
    build->parts.count = kept;
}

void build_end(const void *handle)
{
    KEEP_CALLER_STATE();
    record_lock();
    struct build *build = index_remove(&builds, digest_of_pointer(handle)).pointer;
    record_unlock();
    if (build) {
        drop_parts(build, false);
        free(build->parts.items);
        free(build->name);
        free(build);
    }
}

struct build *build_start(const void *handle, const char *name)
{
    if (process_setting(SETTING_DISABLE))
        return NULL;
    KEEP_CALLER_STATE();
    build_end(handle);
    struct build *build = calloc(1, sizeof *build);
    LOCKED();
    if (!build || !remember_pointer(&builds, digest_of_pointer(handle), build)) {
        free(build);
        return NULL;
    }
    build->name = name ? strdup(name) : NULL;
    snprintf(build->range_name, sizeof build->range_name, "compile %s", name ? basename(name) : "");
    return build;
}

struct build *build_of(const void *handle)
{
    LOCKED();
    return index_pointer(&builds, digest_of_pointer(handle));
}

const char *build_range_name(const struct build *build)
{
    return build ? build->range_name : "compile";
}

static void add_part(struct build *build, enum trace_part_role role, const char *name,
                     const char *text, struct trace_image image)
{
    struct part *part = vector_push(&build->parts);
    if (part)
        *part = (struct part){role, name ? strdup(name) : NULL, text ? strdup(text) : NULL, image};
    else
        note_gap(TRACE_GAP_NO_MEMORY);
}

void build_add_text(struct build *build, enum trace_part_role role, const char *name,
                    const char *text)
{
    if (!build || !text)
        return;
    KEEP_CALLER_STATE();
    size_t length = strlen(text);
    bool is_private = role == TRACE_PART_SOURCE || role == TRACE_PART_HEADER;
    if (!build->mentions_kernels)
        build->mentions_kernels = role == TRACE_PART_EXPRESSION || strstr(text, "__global__") ||
                                  strstr(text, "__tile_global__");
    add_part(build, role, name, !is_private || process_setting(SETTING_SOURCES) ? text : NULL,
             (struct trace_image){.digest = digest_of(text, length, 0), .size = length});
}

void build_add_options(struct build *build, size_t count, const char *const *options)
{
    for (size_t i = 0; options && i < count; i++)
        build_add_text(build, TRACE_PART_OPTION, NULL, options[i]);
}

void build_watch_log(struct build *build, const char *buffer, size_t size)
{
    if (build && buffer) {
        build->log = buffer;
        build->log_size = size;
    }
}

bool build_has_option(const struct build *build, const char *option)
{
    vector_each(part, &build->parts)
        if (part->role == TRACE_PART_OPTION && part->text && strcmp(part->text, option) == 0)
            return true;
    return false;
}

void build_add_input(struct build *build, const struct timed_call *call, struct link_input input)
{
    if (!build || (input.is_file && !input.name))
        return;
    KEEP_CALLER_STATE();
    build->input_ns += call->event.result == 0 ? call->event.ns : 0;
    struct trace_image identity = {0};
    if (input.is_file)
        identity = image_identify_file(input.name);
    else if (call->event.result == 0 && input.image)
        identity = image_identify(input.image, input.size);
    add_part(build, TRACE_PART_INPUT, input.name, NULL, identity);
}

static struct digest chain(struct digest digest, struct digest next)
{
    const struct digest pair[] = {digest, next};
    return digest_of(pair, sizeof pair, 0);
}

/* The program's name is left out: frameworks put a temporary folder into it. */
static void identify(const struct build *build, struct trace_compile *compile)
{
    struct digest options = {0};
    bool has_gap = false;
    vector_each(part, &build->parts) {
        has_gap |= !digest_is_known(part->image.digest);
        struct digest *digest = part->role == TRACE_PART_OPTION ? &options : &compile->source;
        *digest = chain(*digest, part->image.digest);
        if (part->role == TRACE_PART_HEADER && part->name)
            *digest = chain(*digest, digest_of_text(part->name));
    }
    /* A compile with an unknown part must not be reported as a repeat. */
    if (!has_gap)
        compile->request = chain(compile->source, options);
}

/* Headers whose text is not kept are left out, since some programs pass hundreds. */
static void append_parts_of(const struct build *build, trace_ref compile)
{
    vector_each(part, &build->parts) {
        if (part->role == TRACE_PART_HEADER && !part->text)
            continue;
        struct trace_part record = {compile, part->role, define_text(part->name),
                                    part->role == TRACE_PART_OPTION ? define_text(part->text)
                                                                    : define_bulk(part->text),
                                    part->image};
        append(TRACE_PART, &record, sizeof record);
    }
}

/* Gives the record that the compile's outputs belong to, or 0. */
static trace_ref write_compile(struct trace_compile *compile, const struct build *build,
                               const char *log, size_t log_size)
{
    /* A link that rejected an input has no request, and no output that could differ. */
    struct digest code = digest_is_known(compile->request) || !compile->event.result
                             ? compile->request
                             : compile->source;
    struct code_call call = {TRACE_COMPILE, code, 2 * compile->compiler + compile->mentions_kernels,
                             .event = &compile->event};
    trace_ref ref = repeats_count(&call);
    bool names_code = !(call.flags & TRACE_REPEATS_ANY_CODE);
    if (!ref) {
        if (names_code) {
            compile->program = build ? define_text(build->name) : 0;
            compile->log = log && log_size && *log ? define_string(log, strnlen(log, log_size)) : 0;
        } else {
            compile->source = compile->request = (struct digest){0};
        }
        ref = append(TRACE_COMPILE, compile, sizeof *compile);
        if (ref && build && names_code)
            append_parts_of(build, ref);
        repeats_remember(&call, ref);
    }
    if (!ref && compile->compiler == TRACE_NVRTC && !compile->event.paused)
        tally(TRACE_TALLY_LOST_COMPILES, 1);
    return names_code ? ref : 0;
}

trace_ref record_compile(struct build *build, enum trace_compiler compiler,
                         const struct timed_call *call, const char *log)
{
    KEEP_CALLER_STATE();
    struct trace_compile compile = {.event = timed_call_event(call), .compiler = compiler};
    size_t log_size = LOG_MAX;
    if (build && build->log && compile.event.result) {
        log = build->log;
        log_size = build->log_size < LOG_MAX ? build->log_size : LOG_MAX;
    }
    if (build) {
        compile.event.ns += build->input_ns;
        build->input_ns = 0;
        compile.mentions_kernels = build->mentions_kernels;
        identify(build, &compile);
    }

    LOCKED();
    record_retry_soon();
    trace_ref ref = write_compile(&compile, build, log, log_size);
    /* An NVRTC program may be compiled again, with other options. */
    if (build && compiler == TRACE_NVRTC)
        drop_parts(build, true);
    return ref;
}

static void append_entry(const char *name, size_t length, void *compile)
{
    struct trace_part part = {.compile = *(trace_ref *)compile,
                              .role = TRACE_PART_ENTRY,
                              .name = define_string(name, length)};
    append(TRACE_PART, &part, sizeof part);
}

void record_output(trace_ref compile, const void *image, size_t size, bool list_kernels)
{
    if (!compile || !image)
        return;
    KEEP_CALLER_STATE();
    struct trace_part part = {
        .compile = compile, .role = TRACE_PART_OUTPUT, .image = image_identify(image, size)};
    LOCKED();
    if (part.image.size > largest_output)
        STORE(largest_output, part.image.size);
    /* A repeated compile comes with the first one's record, and mostly with the same outputs. */
    uint64_t outputs = memo_get(MEMO_OUTPUT_OF_COMPILE, &compile, sizeof compile);
    if (outputs >= MOST_OUTPUTS || defined(TRACE_PART, &part, sizeof part) ||
        !define(TRACE_PART, &part, sizeof part))
        return;
    memo_set(MEMO_OUTPUT_OF_COMPILE, &compile, sizeof compile, outputs + 1);
    if (list_kernels && !outputs)
        image_each_kernel(image, size, append_entry, &compile);
}

size_t record_largest_output(void)
{
    return LOAD(largest_output);
}
