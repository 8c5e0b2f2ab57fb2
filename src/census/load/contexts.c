/* Expands a context of a trace into its ranges and stack frames. */
#include "census/load/contexts.h"

#include "base/span.h"
#include "census/load/folding.h"
#include "census/load/frameworks.h"
#include "names/label.h"

enum {
    LONGEST_LAYER_PATH = 1024
};

static void add_frames(level_list *levels, const place_list *places, bool inferred,
                       bool *in_interpreter)
{
    for (size_t i = places->count; i-- > 0;) {
        const struct place *place = &places->items[i];
        /* Outside the interpreter's frame, Python's frames say more than the native ones. */
        *in_interpreter |= place->is_interpreter;
        if (place->is_python || !*in_interpreter)
            *APPEND(levels) = (struct level){.place = place, .inferred = inferred};
    }
}

/* Each part of a layer's path is a range. */
static void add_layer(struct reader *reader, const char *path)
{
    reader_spend_text(reader, path);
    for (const char *end = path + strnlen(path, LONGEST_LAYER_PATH); end > path;) {
        const char *slash = memrchr(path, '/', end - path);
        const char *start = slash ? slash + 1 : path;
        const char *name =
            text_pool_take(&reader->census->texts, must(strndup(start, end - start)));
        reader_spend(reader, LOOKUP_STEPS);
        *APPEND(&reader->levels) = (struct level){.recorded = name, .range = name};
        end = slash ?: path;
    }
}

/* Which part of a context is wanted, and where it stands. */
enum unrolling {
    OF_CALL,
    OF_CAPTURE, /* of a graph's kernel */
    OF_FORWARD  /* only its layer and frames */
};

static void drop_python_frames(level_list *levels, size_t first)
{
    size_t kept = first;
    for (size_t i = first; i < levels->count; i++)
        if (!levels->items[i].place || !levels->items[i].place->is_python)
            levels->items[kept++] = levels->items[i];
    levels->count = kept;
}

/* Everything that is inside the node is among the levels from `first` on. */
static void add_backward(struct reader *reader, const struct trace_context *node, size_t first)
{
    for (size_t i = first; i < reader->levels.count; i++)
        reader->levels.items[i].is_backward = true;
    /* The program may have a range of that name itself, as kprof.torch.annotate has. */
    const char *name = text_pool_add(&reader->census->texts, "backward");
    trace_ref ref = node->parent;
    for (const struct trace_context *outer;
         reader_spend(reader, 1) && (outer = trace_body(&reader->trace, ref, TRACE_CONTEXT));
         ref = outer->parent < ref ? outer->parent : 0)
        if (outer->kind == TRACE_CONTEXT_RANGE && context_name(reader, outer) == name)
            return;
    *APPEND(&reader->levels) = (struct level){.recorded = name, .range = name};
}

struct walk {
    size_t budget;
    const char *captured_layer;
};

/* A layer's path starts at its model. So that of a capture may have the replay's in it already. */
static void add_layer_once(struct reader *reader, struct walk *walk, const char *path,
                           enum unrolling part)
{
    const char *captured = walk->captured_layer;
    if (part == OF_CAPTURE)
        walk->captured_layer = path;
    if (part != OF_CALL || !captured || !string_starts_with(captured, path) ||
        strcspn(captured + strlen(path), "/."))
        add_layer(reader, path);
    else
        reader_spend_text(reader, path);
}

/* Appends the levels of a context, innermost first. */
static void unroll(struct reader *reader, trace_ref ref, struct walk *walk, bool with_frames,
                   enum unrolling part)
{
    level_list *levels = &reader->levels;
    bool has_python = reader->process->record.stacks & TRACE_STACKS_PYTHON;
    bool in_interpreter = false;
    size_t first = levels->count;
    unsigned work = enclosing_work_of(reader, ref);
    for (const struct trace_context *node; walk->budget && reader_spend(reader, 1) &&
                                           (node = trace_body(&reader->trace, ref, TRACE_CONTEXT));
         ref = node->parent < ref ? node->parent : 0) {
        walk->budget--;
        in_interpreter &= has_python;

        if (part == OF_FORWARD && node->kind != TRACE_CONTEXT_PYTHON &&
            node->kind != TRACE_CONTEXT_LAYER)
            continue;
        switch (node->kind) {
        case TRACE_CONTEXT_RANGE:
        case TRACE_CONTEXT_MARK:
            *APPEND(levels) = (struct level){.recorded = reader_name(reader, node->name),
                                             .range = context_name(reader, node),
                                             .domain = reader_text(reader, node->detail)};
            break;
        case TRACE_CONTEXT_PYTHON:
        case TRACE_CONTEXT_NATIVE:
            if (with_frames)
                add_frames(levels, places_of(reader, node),
                           node->kind == TRACE_CONTEXT_PYTHON &&
                               node->detail & TRACE_FRAME_INFERRED,
                           &in_interpreter);
            break;
        case TRACE_CONTEXT_JOINED:
            if (part == OF_CALL && node->name < ref)
                unroll(reader, node->name, walk, with_frames, OF_CAPTURE);
            break;
        case TRACE_CONTEXT_LAYER:
            add_layer_once(reader, walk, reader_name(reader, node->name), part);
            break;
        case TRACE_CONTEXT_BACKWARD:
            /* A checkpoint runs forward code again, whose own lines say more. */
            if (node->name && !(work & IN_CHECKPOINT)) {
                drop_python_frames(levels, first);
                unroll(reader, node->name, walk, with_frames, OF_FORWARD);
            } else {
                unroll(reader, node->name, walk, false, OF_FORWARD);
            }
            add_backward(reader, node, first);
            break;
        case TRACE_CONTEXT_FOLDED:
            *APPEND(levels) = (struct level){0};
            break;
        default:
            break;
        }
    }
    /* Ranges come before frames, so the outermost frame need not be the outermost level. */
    for (size_t i = levels->count; part == OF_CAPTURE && i-- > first;) {
        levels->items[i].opens_capture = true;
        if (levels->items[i].place)
            break;
    }
}

static bool starts_worker(const struct place *place)
{
    return string_starts_with(place->function, "multiprocessing.spawn.") ||
           string_starts_with(place->function, "multiprocessing.forkserver.");
}

static bool writes_launchers(const struct place *place)
{
    return string_starts_with(place->function, "torch._inductor.") ||
           string_starts_with(place->function, "triton.");
}

/* Code in "<string>" is the user's only in a program of `python -c`, and there only until that
 * calls a file of the user's. Dataclasses and compilers make the rest. */
static void mark_generated(level_list *levels)
{
    struct level *outermost = NULL;
    bool is_users = false;
    size_t depth = 0;
    vector_each(level, levels) {
        depth = level->opens_capture ? 0 : depth;
        const struct place *place = level->place;
        if (!place || !place->is_python)
            continue;
        if (!depth++) {
            outermost = level;
            is_users = place->is_from_string;
        } else if (is_users && !place->is_from_string) {
            outermost->is_generated |= starts_worker(place);
            is_users =
                place->ownership != PLACE_OWN && !writes_launchers(place) && !starts_worker(place);
        }
        level->is_generated = place->is_from_string && !is_users;
    }
}

static enum ownership ownership_of(const struct level *level)
{
    return level->is_generated ? PLACE_FRAMEWORK
           : level->is_model   ? PLACE_OWN
                               : level->place->ownership;
}

const level_list *levels_of(struct reader *reader, trace_ref context, trace_ref capture,
                            bool with_frames)
{
    level_list *levels = &reader->levels;
    struct walk walk = {.budget = DEEPEST_CONTEXT};
    levels->count = 0;
    unroll(reader, capture, &walk, with_frames, OF_CAPTURE);
    unroll(reader, context, &walk, with_frames, OF_CALL);
    vector_reverse(levels);
    mark_generated(levels);
    /* Else all of a library's model would be on the one line that starts the training. */
    vector_each(level, levels)
        level->is_model = reader->process->has_frameworks && level->place &&
                          level->place->is_forward && level->place->ownership == PLACE_INSTALLED;
    return levels;
}

/* Returns "fill" for ns::fill<int>(int*). */
static char *bare_name(const char *symbol)
{
    char *label = must(names_label(symbol));
    label[strcspn(label, "<(")] = '\0';
    const char *colon = strrchr(label, ':');
    return colon ? memmove(label, colon + 1, strlen(colon)) : label;
}

/* nvcc gives each kernel a host function of the same name, which is not the user's launch site.
 * For a static kernel the two symbols differ, so we know it by the __device_stub_ that it calls. */
static bool is_host_stub(const level_list *levels, const struct level *level,
                         const struct kernel *kernel)
{
    const char *symbol = level->place->symbol;
    if (!kernel || !symbol || symbol == kernel->symbol)
        return kernel && symbol;
    const struct place *callee = level + 1 < levels->items + levels->count ? level[1].place : NULL;
    if (!callee || !callee->symbol || !strstr(callee->symbol, "__device_stub_"))
        return false;
    char *own = bare_name(symbol);
    char *kernels = bare_name(kernel->symbol);
    bool same = strcmp(own, kernels) == 0;
    free(own);
    free(kernels);
    return same;
}

enum ownership level_ownership(const level_list *levels, const struct level *level,
                               const struct kernel *kernel)
{
    return is_host_stub(levels, level, kernel) ? PLACE_FRAMEWORK : ownership_of(level);
}

const struct level *innermost_user_frame(const level_list *levels, const struct kernel *kernel)
{
    const struct level *best = NULL;
    int best_rank = -1;
    vector_each(level, levels) {
        if (!level->place || is_host_stub(levels, level, kernel))
            continue;
        int rank = 2 * (int)ownership_of(level) + level->place->is_python;
        /* An extension's own line is nearer than the Python line that calls it. */
        if (ownership_of(level) == PLACE_OWN)
            rank = 2 * PLACE_OWN;
        if (rank >= best_rank) {
            best = level;
            best_rank = rank;
        }
    }
    return best;
}

const struct level *level_that_compiled(const level_list *levels)
{
    const struct level *best = NULL;
    vector_each(level, levels)
        if (level->place && level->place->is_python &&
            (!best || ownership_of(level) != PLACE_FRAMEWORK ||
             ownership_of(best) == PLACE_FRAMEWORK))
            best = level;
    return best;
}

const char *level_name(struct reader *reader, const struct level *level, const char *name)
{
    return level->is_backward
               ? text_pool_take(&reader->census->texts, text_format("%s (backward)", name))
               : name;
}

const char *line_of_context(struct reader *reader, trace_ref context, trace_ref capture,
                            const struct kernel *kernel)
{
    const struct level *level =
        innermost_user_frame(levels_of(reader, context, capture, true), kernel);
    reader_spend_text(reader, level ? level->place->line : NULL);
    return level ? level_name(reader, level, level->place->line) : NULL;
}

const char *range_of_context(struct reader *reader, trace_ref context, trace_ref capture)
{
    struct text path = {0};
    const level_list *levels = levels_of(reader, context, capture, false);
    vector_each(level, levels) {
        reader_spend_text(reader, level->range);
        text_add(&path, span_of(level == levels->items ? "" : "/"));
        text_add(&path, span_of(level->range && reader_spend(reader, 0) ? level->range : "other"));
    }
    return levels->count ? text_pool_take(&reader->census->texts, must(text_finish(&path))) : NULL;
}

const char *range_of_site(struct reader *reader, struct trace_site site)
{
    return (reader->process->has_frameworks ? range_of_context(reader, site.stack, 0) : NULL)
               ?: range_of_context(reader, site.ranges, 0);
}
