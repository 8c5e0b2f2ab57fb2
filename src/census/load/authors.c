/* Finds the package that asked for a compile or a load, from its Python stack and its caller. */
#include "census/load/stages.h"
#include "names/author.h"

static const char *pooled(struct reader *reader, struct span name)
{
    if (!name.length)
        return NULL;
    return text_pool_take(&reader->census->texts, must(strndup(name.start, name.length)));
}

/* Returns "" for a frame that only compiles other people's kernels. */
static const char *author_of_frame(struct reader *reader, const struct trace_frame *frame,
                                   const char *file, const char *module)
{
    struct memo *memo = memo_of(reader, frame);
    if (!memo->made) {
        reader_spend_text(reader, file);
        memo->made = (void *)(pooled(reader, names_python_author(file, module)) ?: "");
    }
    return memo->made;
}

/* A warm cache skips the compile, but the same frames still make the load. */
static void read_stack(struct reader *reader, trace_ref ref, struct event *event)
{
    const char *innermost = NULL;
    size_t budget = DEEPEST_CONTEXT;
    for (const struct trace_context *node;
         budget-- && (node = trace_body(&reader->trace, ref, TRACE_CONTEXT));
         ref = node->parent < ref ? node->parent : 0) {
        const struct trace_frame *frame = node->kind == TRACE_CONTEXT_PYTHON
                                              ? trace_body(&reader->trace, node->name, TRACE_FRAME)
                                              : NULL;
        const char *file = frame ? reader_text(reader, frame->file) : NULL;
        const char *module = file ? reader_text(reader, frame->module) : NULL;
        if (!module)
            continue;
        innermost = innermost ? innermost : module;
        bool is_framework = names_is_compiler_module(module);
        event->through_framework |= is_framework;
        /* A framework's module that calls the driver or the compiler itself serves all callers. */
        const char *author =
            is_framework && module == innermost ? "" : author_of_frame(reader, frame, file, module);
        if (!*author)
            continue;
        /* A single file that calls the driver through ctypes may be just a binding. */
        if (event->through_framework || names_is_in_package(file, module))
            event->author = author;
        return;
    }
}

const char *author_of_object(struct reader *reader, trace_ref object)
{
    const char *path = trace_text(&reader->trace, object);
    return path ? pooled(reader, names_object_author(path)) : NULL;
}

void read_author(struct reader *reader, const struct trace_event *record, struct event *event)
{
    if (!record->caller || record->caller != reader->last_caller.ref) {
        const char *path = trace_text(&reader->trace, record->caller);
        reader->last_caller.ref = record->caller;
        reader->last_caller.kind =
            path ? (int)names_caller_kind(*path ? path : reader->program_path) : CALLER_BINDING;
        reader->last_caller.author = author_of_object(reader, record->caller);
    }
    event->through_framework = reader->last_caller.kind == CALLER_FRAMEWORK;
    if (reader->last_caller.kind == CALLER_AUTHOR)
        event->author = reader->last_caller.author;
    else
        read_stack(reader, record->context, event);
}
