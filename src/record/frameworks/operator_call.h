/* Declares what PyTorch's operator hook tells the preload. The hook is C++, and includes this too.
 */
#pragma once

#include <stdint.h>

enum {
    OPERATOR_INPUT_WORDS = 48,
    /* These take the place of a number of dimensions. */
    OPERATOR_UNKNOWN_SHAPE = -1,
    OPERATOR_MORE_TENSORS = -2, /* the word before it counts the rest of a list of tensors */
};

struct operator_call {
    const void *token; /* the same when the operator ends */
    const char *name;
    /* Autograd numbers the nodes that each thread makes. For an autograd node, these two say which
     * one it is. For an operator, they say which node will be made next. */
    uint64_t thread, node;
    uint32_t is_node;
    /* Each tensor is the address of its dtype's name, its number of dimensions, and its sizes. */
    uint32_t input_words;
    int64_t inputs[OPERATOR_INPUT_WORDS];
};
