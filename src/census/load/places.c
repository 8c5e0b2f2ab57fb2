/* Turns the Python and native stack frames of a trace into places in source code. */
#include "census/load/places.h"

#include "base/span.h"
#include "census/load/native.h"
#include "names/python.h"

/* Returns the end of the path that the module's name covers: "pkg/ops.py" for pkg.ops. */
static const char *path_in_package(const char *file, const char *module)
{
    const char *start = basename(file);
    size_t folders = strcmp(start, "__init__.py") == 0;
    for (const char *dot = module; (dot = strchr(dot, '.')); dot++)
        folders++;
    for (const char *dot = start; folders && (dot = strchr(dot, '.')) && strcmp(dot, ".py") != 0;
         dot++)
        folders--;
    for (; folders && start > file + 1; folders--)
        for (start--; start > file && start[-1] != '/';)
            start--;
    return start;
}

static enum ownership python_ownership(const struct census *census, const char *file,
                                       const char *module)
{
    vector_each(package, &census->options.own_packages)
        if (names_python_is_in(module, *package))
            return PLACE_OWN;
    static const enum ownership of_code[] = {[PYTHON_FRAMEWORK] = PLACE_FRAMEWORK,
                                             [PYTHON_INSTALLED] = PLACE_INSTALLED,
                                             [PYTHON_OWN] = PLACE_OWN};
    return of_code[names_python_code(file, module)];
}

static void python_places(struct reader *reader, const struct trace_frame *frame,
                          place_list *places)
{
    struct census *census = reader->census;
    const char *file = reader_text(reader, frame->file);
    const char *module = reader_text(reader, frame->module);
    const char *function = reader_text(reader, frame->function);
    if (file && module && function)
        *APPEND(places) = (struct place){
            .function = text_pool_take(&census->texts, text_format("%s.%s", module, function)),
            .line = place_line(census, file, path_in_package(file, module), frame->line),
            .ownership = python_ownership(census, file, module),
            .is_python = true,
            .is_forward =
                !strcmp(function, "forward") || span_ends_with(span_of(function), ".forward"),
            .is_from_string = strcmp(file, "<string>") == 0};
}

/* Equal frames of different processes are worked out once. */
static place_list *shared_list(struct census *census, const void *key, size_t size, bool *is_new)
{
    union index_value *slot = SLOT(&census->scratch->places, digest_of(key, size, 0));
    *is_new = !slot->pointer;
    if (*is_new)
        slot->pointer = NEW(place_list);
    return slot->pointer;
}

static const place_list *work_out(struct reader *reader, const struct trace_context *node)
{
    static const place_list none;
    const struct trace_frame *frame = trace_body(&reader->trace, node->name, TRACE_FRAME);
    const struct trace_object *object = trace_body(&reader->trace, node->name, TRACE_OBJECT);
    const char *path = object ? trace_text(&reader->trace, object->path) : NULL;
    bool is_new;
    if (frame) {
        const void *key[] = {reader_text(reader, frame->file), reader_text(reader, frame->function),
                             (const void *)(uintptr_t)frame->line, NULL};
        place_list *places = shared_list(reader->census, key, sizeof key, &is_new);
        if (is_new)
            python_places(reader, frame, places);
        return places;
    }
    if (!path)
        return &none;
    if (!*path)
        path = reader->program_path;
    reader_spend_text(reader, path);
    const char *build_id = reader_text(reader, object->build_id);
    const void *key[] = {text_pool_add(&reader->census->texts, path), build_id,
                         (const void *)(uintptr_t)node->detail};
    place_list *places = shared_list(reader->census, key, sizeof key, &is_new);
    if (is_new)
        native_places(reader->census, path, build_id, node->detail, places);
    return places;
}

const place_list *places_of(struct reader *reader, const struct trace_context *node)
{
    struct memo *memo = memo_of(reader, node);
    if (memo->made)
        return memo->made;
    const place_list *places = work_out(reader, node);
    vector_each(place, places)
        if (!place->title)
            place->title =
                place->function == place->line
                    ? place->line
                    : text_pool_take(&reader->census->texts,
                                     text_format("%s (%s)", place->function, place->line));
    memo->made = (void *)places;
    return memo->made;
}

void places_free(struct census *census)
{
    index_each(each, &census->scratch->places) {
        place_list *places = each.slot->value.pointer;
        if (places)
            free(places->items);
        free(places);
    }
    index_free(&census->scratch->places);
    native_objects_free(census);
}
