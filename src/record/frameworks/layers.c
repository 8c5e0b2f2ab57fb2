/* Finds the PyTorch layers that a thread is inside, from its Python frames.
 * Forward hooks would slow every call of a layer, and torch.compile would notice them. */
#include "record/frameworks/layers.h"

#include "base/span.h"
#include "record/core/caller_state.h"
#include "record/core/context.h"
#include "record/core/define.h"
#include "record/stacks/cpython.h"

#include <stdlib.h>

enum {
    LONGEST_LAYER_NAME = 128,
    MOST_ANCESTORS = 32
};

struct layer {
    uintptr_t parent;
    char name[];
};

/* This is no TABLE: a forked child needs the names. Python's thread changes it with the GIL held,
 * so no fork from Python comes in between. */
static struct index known;
static uint64_t changes;
static uintptr_t call_code;
static bool is_annotated;

void record_layer_code(uintptr_t code)
{
    STORE(call_code, code);
}

void record_layers_annotated(bool are_annotated)
{
    STORE(is_annotated, are_annotated);
}

void record_layer(uintptr_t address, uintptr_t parent, const char *name)
{
    KEEP_CALLER_STATE();
    size_t length = name ? strnlen(name, LONGEST_LAYER_NAME) : 0;
    struct layer *layer = name ? calloc(1, sizeof *layer + length + 1) : NULL;
    if (layer) {
        layer->parent = parent;
        memcpy(layer->name, name, length);
    }
    LOCKED();
    STORE(changes, changes + 1);
    free(index_remove(&known, digest_of_number(address)).pointer);
    if (layer && !remember_pointer(&known, digest_of_number(address), layer))
        free(layer);
}

static bool first_frame(struct python_reader *reader, struct python_frame *frame)
{
    reader->through_kernel = false;
    return cpython_is_readable() && cpython_first_frame(reader, cpython_own_thread(), frame);
}

uintptr_t layers_innermost_frame(void)
{
    struct python_reader reader;
    struct python_frame frame;
    return first_frame(&reader, &frame) ? frame.address : 0;
}

void layers_find(struct running_layers *layers, uintptr_t outer_frame)
{
    layers->count = 0;
    layers->digest = digest_mix(0, LOAD(changes));
    uintptr_t code = LOAD(is_annotated) ? 0 : LOAD(call_code);
    struct python_reader reader;
    struct python_frame frame;
    bool more = code && first_frame(&reader, &frame);
    for (size_t depth = 0; more && depth < PYTHON_DEEPEST && frame.address != outer_frame &&
                           layers->count < DEEPEST_LAYERS;
         depth++, more = cpython_next_frame(&reader, &frame)) {
        uintptr_t address = frame.code == code ? cpython_first_argument(&frame) : 0;
        if (!address)
            continue;
        struct running_layer layer = {address, cpython_type_of(address)};
        layers->items[layers->count++] = layer;
        layers->digest = digest_mix(digest_mix(layers->digest, layer.address), layer.type);
    }
}

static const struct layer *layer_at(uintptr_t address)
{
    return index_pointer(&known, digest_of_number(address));
}

/* A number stays with its list, as in "blocks.0". */
static void add_name(struct text *path, const char *name)
{
    if (text_span(path).length)
        text_add_string(path, is_digit(*name) ? "." : "/");
    text_add_string(path, name);
}

static void add_with_ancestors(struct text *path, const struct layer *layer)
{
    const struct layer *chain[MOST_ANCESTORS];
    size_t count = 0;
    for (; layer && count < MOST_ANCESTORS; layer = layer_at(layer->parent))
        chain[count++] = layer;
    while (count--)
        add_name(path, chain[count]->name);
}

/* The path follows the model, and not the calls, so it is the same when a checkpoint runs a part of
 * the model again. A layer that was copied or unpickled has no name, and goes by its class. */
trace_ref layers_define(const struct running_layers *layers, trace_ref parent)
{
    size_t nameless = 0;
    while (nameless < layers->count && !layer_at(layers->items[nameless].address))
        nameless++;
    struct text path = {0};
    if (nameless < layers->count)
        add_with_ancestors(&path, layer_at(layers->items[nameless].address));
    while (nameless--) {
        char name[LONGEST_LAYER_NAME];
        cpython_type_name(layers->items[nameless].type, name, sizeof name);
        add_name(&path, name);
    }
    char *text = text_finish(&path);
    trace_ref name = text ? context_string(text, strlen(text)) : 0;
    free(text);
    return name ? context_node((struct trace_context){parent, TRACE_CONTEXT_LAYER, name, 0}) : 0;
}
