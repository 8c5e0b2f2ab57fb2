/* Finds the group of an activity in each dimension. Groups with equal keys add up. */
#include "census/tables/dimensions.h"

#include "base/span.h"
#include "census/load/calls.h"
#include "census/load/contexts.h"
#include "census/load/folding.h"
#include "census/load/frameworks.h"
#include "census/load/words.h"

#include <inttypes.h>

static const char *origin_key(const struct variant *variant)
{
    return variant->kernel->origin;
}

static const char *built_key(const struct variant *variant)
{
    return built_name(variant->load ? variant->load->built : variant->kernel->built);
}

static const char *library_key(const struct variant *variant)
{
    const char *library = variant->load ? variant->load->library : variant->kernel->library;
    return library ? library : "unknown";
}

/* `name` is from the census's texts, or NULL where the preload folded names into one. */
static struct group *child(struct placement *at, struct group *parent, const char *name)
{
    struct census *census = at->reader->census;
    return group_child(census, at->list, parent,
                       name ? name : text_pool_add(&census->texts, FOLDED_NAME));
}

/* Takes over `key`. */
static struct group *root(struct placement *at, char *key)
{
    reader_spend(at->reader, strlen(key) / BYTES_PER_STEP);
    return child(at, NULL, text_pool_take(&at->reader->census->texts, key));
}

static struct group *or_placeholder(struct placement *at, struct group *group, const char *lacking)
{
    if (!group) {
        group = root(at, text_format("(no %s)", lacking));
        group->is_placeholder = true;
    }
    return group;
}

static const level_list *levels_at(struct placement *at, bool with_frames)
{
    return levels_of(at->reader, at->activity->cell->context, at->activity->capture, with_frames);
}

static const struct kernel *kernel_at(const struct placement *at)
{
    return at->activity->variant ? at->activity->variant->kernel : NULL;
}

static struct group *group_of_ranges(struct placement *at, const level_list *levels)
{
    struct group *group = NULL;
    vector_each(level, levels) {
        group = child(at, group, level->range);
        if (level->domain)
            group->domain = level->domain;
    }
    return or_placeholder(at, group, "range");
}

static struct group *range_group(struct placement *at)
{
    return group_of_ranges(at, levels_at(at, false));
}

static struct group *stack_group(struct placement *at)
{
    const level_list *levels = levels_at(at, true);
    struct group *group = NULL;
    bool caller_is_own = false;
    bool is_backward = false;
    vector_each(level, levels) {
        const struct place *place = level->place;
        bool is_framework =
            place && level_ownership(levels, level, kernel_at(at)) == PLACE_FRAMEWORK;
        bool is_native = place && !place->is_python;
        /* Of the frames of libc, the CUDA runtime and nvcc's stubs, only the outermost is useful.
         */
        bool is_entry = caller_is_own && !level->opens_capture;
        caller_is_own = is_native && !is_framework;
        bool is_last_chance = !group && level == &levels->items[levels->count - 1];
        if (level->range || (is_native && is_framework && !is_entry && !is_last_chance))
            continue;
        if (level->is_backward && !is_backward)
            group = child(at, group, text_pool_add(&at->reader->census->texts, "(backward)"));
        is_backward |= level->is_backward;
        group = child(at, group, place ? place->title : NULL);
        group->is_framework = is_framework;
        if (place && group->name == place->title) {
            group->function = place->function;
            group->line = place->line;
        }
        at->is_inferred |= level->inferred;
    }
    return or_placeholder(at, group, "stack");
}

static struct group *place_group(struct placement *at, bool by_line)
{
    const level_list *levels = levels_at(at, true);
    const struct level *own = innermost_user_frame(levels, kernel_at(at));
    if (own) {
        at->is_inferred = own->inferred;
        return child(
            at, NULL,
            level_name(at->reader, own, by_line ? own->place->line : own->place->function));
    }
    vector_each(level, levels)
        if (!level->place && !level->range)
            return child(at, NULL, NULL);
    return or_placeholder(at, NULL, "stack");
}

static struct group *line_group(struct placement *at)
{
    return place_group(at, true);
}

static struct group *function_group(struct placement *at)
{
    return place_group(at, false);
}

static struct group *group_of_call(struct placement *at, trace_ref call)
{
    const char *names[TRACE_DEEPEST_CALL];
    struct group *group = NULL;
    for (size_t depth = call_names(at->reader, call, names); depth-- > 0;)
        group = child(at, group, names[depth]);
    return or_placeholder(at, group, "call");
}

static struct group *call_group(struct placement *at)
{
    return group_of_call(at, call_behind(at->reader, at->activity));
}

static struct group *config_group(struct placement *at)
{
    return root(
        at, config_text(trace_body(&at->reader->trace, at->activity->config, TRACE_LAUNCH_CONFIG)));
}

/* Takes over `key`. */
static struct group *in_process(struct placement *at, char *key)
{
    char *prefix = NULL;
    if (at->reader->census->several_traces)
        prefix = text_format("pid %s", at->reader->process->tag);
    text_join(&prefix, " ", key);
    return root(at, prefix);
}

static const struct trace_stream *stream_at(const struct placement *at)
{
    return trace_body(&at->reader->trace, at->activity->cell->stream, TRACE_STREAM);
}

static struct group *stream_group(struct placement *at)
{
    const struct trace_stream *stream = stream_at(at);
    if (!stream || stream->kind == TRACE_STREAM_OTHER)
        return child(at, NULL, NULL);
    if (stream->kind == TRACE_STREAM_CREATED)
        return in_process(at, text_format("stream %" PRIu64, stream->id));
    /* Each device has its own default streams. */
    char *key = text_format("%s", stream->kind == TRACE_STREAM_DEFAULT ? "default" : "per-thread");
    if (stream->device > 0)
        text_append(&key, " ", "(device %" PRId32 ")", stream->device);
    return in_process(at, key);
}

/* Every process may call its own device 0, so among several only the UUID tells them apart. */
static struct group *device_group(struct placement *at)
{
    const struct trace_stream *stream = stream_at(at);
    if (!stream || stream->device < 0)
        return root(at, text_format("unknown"));
    const char *uuid = reader_device(at->reader, stream->device);
    struct census *census = at->reader->census;
    char *number = text_format("%" PRId32, stream->device);
    bool is_by_uuid = uuid && census->several_traces;
    struct group *group = is_by_uuid ? child(at, NULL, uuid) : in_process(at, number);
    group->alias = is_by_uuid ? text_pool_take(&census->texts, number) : uuid;
    return group;
}

static struct group *thread_group(struct placement *at)
{
    const struct trace_thread *thread =
        trace_body(&at->reader->trace, at->activity->cell->thread, TRACE_THREAD);
    if (!thread)
        return child(at, NULL, NULL);
    const char *name = reader_text(at->reader, thread->name);
    return in_process(at, text_format("%" PRIu32 " %s", thread->tid, name ? name : ""));
}

static struct group *process_group(struct placement *at)
{
    return root(at, process_key(at->reader->process));
}

static struct group *rank_group(struct placement *at)
{
    return root(at, rank_key(at->reader->process));
}

static struct group *phase_group(struct placement *at)
{
    const struct trace_context *phase = reader_phase(at->reader, at->activity->cell->context);
    const char *name = phase ? context_name(at->reader, phase) : NULL;
    return or_placeholder(at, name ? child(at, NULL, name) : NULL, "phase");
}

/* A graph's kernel has the operator of its capture. */
static struct group *operator_group(struct placement *at)
{
    struct reader *reader = at->reader;
    const struct kernel *kernel = kernel_at(at);
    const char *fused =
        kernel ? index_pointer(&reader->census->scratch->fused, digest_of_pointer(kernel->symbol))
               : NULL;
    if (fused)
        return root(at, text_format("fused(%s)", fused));
    const struct trace_context *node = operator_of(reader, at->activity->capture)
                                           ?: operator_of(reader, at->activity->cell->context);
    if (!node)
        return or_placeholder(at, NULL,
                              kernel && kernel->is_graph ? "operator: whole graphs" : "operator");
    struct group *group = child(at, NULL, reader_name(reader, node->name));
    const char *inputs = reader_text(reader, node->detail);
    return inputs && !*inputs ? group : child(at, group, inputs);
}

const struct dimension dimensions[DIMENSION_COUNT] = {
#define X(id, word, flags, ...) {.name = (word), .traits = (flags), __VA_ARGS__},
    DIMENSIONS(X)
#undef X
};

struct group *group_of_instances(struct reader *reader, const struct trace_cell *cell)
{
    struct census *census = reader->census;
    struct placement at = {.reader = reader, .list = &census->groups};
    const struct trace_context *node = trace_body(&reader->trace, cell->subject, TRACE_CONTEXT);
    if (census->options.by != (node ? DIMENSION(RANGE) : DIMENSION(CALL)))
        return NULL;
    if (!node)
        return group_of_call(&at, cell->subject);
    if (node->kind == TRACE_CONTEXT_MARK)
        at.list = &census->marks;
    return group_of_ranges(&at, levels_of(reader, cell->subject, 0, false));
}

char *group_key(const struct group *group, const struct dimension *dimension)
{
    /* A frame's file name may have slashes in it. */
    return group_path(group, dimension->traits & NEEDS_STACKS ? ';' : '/');
}

static bool names_process(const char *key)
{
    return strncmp(key, "pid ", strlen("pid ")) == 0;
}

static const char *after_word(const char *text)
{
    const char *space = strchr(text, ' ');
    return space ? space + 1 : text;
}

const char *key_across_runs(const char *key, const struct dimension *dimension)
{
    if (dimension->traits & IN_PROCESS && names_process(key))
        key = after_word(after_word(key));
    return dimension->traits & STARTS_WITH_ID ? after_word(key) : key;
}

char *key_among_several(const char *key, const struct dimension *dimension,
                        const struct process *process)
{
    bool is_device = dimension == DIMENSION(DEVICE);
    bool is_common = strcmp(key, FOLDED_NAME) == 0 || (is_device && !is_digit(*key));
    if (!(dimension->traits & IN_PROCESS) || is_common || names_process(key))
        return text_format("%s", key);
    return is_device && process->devices.count == 1 ? text_format("%s", process->devices.items[0])
                                                    : text_format("pid %s %s", process->tag, key);
}
