/* --by: every key is a text made of a launch's circumstances, and equal texts add up. */
#include "census/internal.h"

#include <inttypes.h>

#define FOLDED "other"

static void add_to_group(struct census *census, const char *key, struct kernel *kernel,
                         uint64_t launches)
{
    if (!launches || !census_shows(census, kernel))
        return;
    uint64_t *slot = position_of(census, &census->groups, key, strlen(key));
    if (!*slot) {
        APPEND(&census->groups)->key = text_pool_add(&census->texts, key);
        *slot = census->groups.count;
    }
    const uint64_t member[] = {*slot, (uintptr_t)kernel};
    struct group *group = &census->groups.items[member[0] - 1];
    add_to(&group->launches, launches);
    group->kernels += set_add(&census->seen, member, sizeof member);
}

/* Takes over `key`. */
static char *within_process(const struct intake *intake, char *key)
{
    if (!intake->census->options.several_traces)
        return key;
    char *longer = text_format("pid %s %s", intake->process->tag, key);
    free(key);
    return longer;
}

static char *stream_key(const struct intake *intake, const struct trace_stream *stream)
{
    if (!stream || stream->kind == TRACE_STREAM_OTHER)
        return text_format(FOLDED);
    if (stream->kind == TRACE_STREAM_CREATED)
        return within_process(intake, text_format("stream %" PRIu64, stream->id));
    /* Each device has its own. */
    const char *name = stream->kind == TRACE_STREAM_DEFAULT ? "default" : "per-thread";
    return within_process(intake, stream->device > 0
                                      ? text_format("%s (device %" PRId32 ")", name, stream->device)
                                      : text_format("%s", name));
}

static char *thread_key(struct intake *intake, trace_ref ref)
{
    const struct trace_thread *thread = trace_body(&intake->trace, ref, TRACE_THREAD);
    if (!thread)
        return text_format(FOLDED);
    const char *name = intake_text(intake, thread->name);
    return within_process(intake, text_format("%" PRIu32 " %s", thread->tid, name ? name : ""));
}

static char *phase_key(struct intake *intake, trace_ref context)
{
    const struct trace_context *phase = intake_phase(intake, context);
    const char *name = phase ? intake_text(intake, phase->name) : NULL;
    return text_format("%s", name ? name : "(no phase)");
}

/* NULL for keys that are known only when all traces are in. */
static char *key_of(struct intake *intake, const struct sighting *sighting)
{
    const struct process *process = intake->process;
    const struct trace_stream *stream =
        trace_body(&intake->trace, sighting->cell->stream, TRACE_STREAM);
    switch (intake->census->options.by) {
    case BY_SHAPE:
        return shape_text(trace_body(&intake->trace, sighting->shape, TRACE_SHAPE));
    case BY_STREAM:
        return stream_key(intake, stream);
    case BY_THREAD:
        return thread_key(intake, sighting->cell->thread);
    case BY_DEVICE:
        return stream && stream->device >= 0 ? text_format("%" PRId32, stream->device)
                                             : text_format("unknown");
    case BY_PROCESS:
        return text_format("%s %s", process->tag, process->command);
    case BY_RANK:
        return process->facts.rank >= 0 ? text_format("%" PRId32, process->facts.rank)
                                        : text_format("(no rank)");
    case BY_PHASE:
        return phase_key(intake, sighting->cell->context);
    default:
        return NULL;
    }
}

void group_sighting(struct intake *intake, const struct sighting *sighting)
{
    if (intake->census->options.by == BY_NOTHING)
        return;
    char *key = key_of(intake, sighting);
    if (key)
        add_to_group(intake->census, key, sighting->variant->kernel, sighting->launches);
    free(key);
}

static const char *late_key_of(enum group_key by, const struct variant *variant)
{
    const struct kernel *kernel = variant->kernel;
    if (by == BY_ORIGIN)
        return kernel->origin;
    if (by == BY_BUILT)
        return built_name(variant->load ? load_built(variant->load) : kernel->built);
    const char *library = variant->load ? load_library(variant->load) : kernel->library;
    return library ? library : "unknown";
}

static int compare_keys(const void *left, const void *right)
{
    return strverscmp(((const struct group *)left)->key, ((const struct group *)right)->key);
}

static int compare_launches(const void *left, const void *right)
{
    const struct group *a = left;
    const struct group *b = right;
    return a->launches == b->launches ? compare_keys(a, b) : a->launches < b->launches ? 1 : -1;
}

void groups_finish(struct census *census)
{
    enum group_key by = census->options.by;
    if (by == BY_ORIGIN || by == BY_BUILT || by == BY_LIBRARY)
        vector_each(variant, &census->variants)
            add_to_group(census, late_key_of(by, *variant), (*variant)->kernel,
                         (*variant)->launches);
    vector_sort(&census->groups,
                census->options.order == BY_LAUNCHES ? compare_launches : compare_keys);
}
