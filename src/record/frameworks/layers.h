/* Finds the PyTorch layers that a thread is inside, from its Python frames. */
#pragma once

#include "trace/format.h"

#include <stdbool.h>

enum {
    DEEPEST_LAYERS = 24
};

struct running_layers {
    uint64_t digest;
    size_t count;
    struct running_layer {
        uintptr_t address, type;
    } items[DEEPEST_LAYERS]; /* the innermost first */
};

/* Call these three without the lock. A frame that runs `code` has a layer as its first argument. */
void record_layer_code(uintptr_t code);
/* `name` is the layer's name in `parent`, or its class if that is 0. NULL forgets the layer. */
void record_layer(uintptr_t address, uintptr_t parent, const char *name);
/* While kprof.torch.annotate gives the layers ranges, we find none. */
void record_layers_annotated(bool are_annotated);

/* Gives 0 outside Python. */
uintptr_t layers_innermost_frame(void);
/* Looks only at the frames inside `outer_frame`, or at all if that is 0. */
void layers_find(struct running_layers *layers, uintptr_t outer_frame);
/* Needs the lock. Gives 0 when the tree is full. */
trace_ref layers_define(const struct running_layers *layers, trace_ref parent);
