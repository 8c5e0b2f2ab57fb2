/* Keeps each thread's stack of running operators, and writes their nodes of the context tree. */
#pragma once

#include "record/core/state.h"
#include "record/frameworks/operator_call.h"

enum {
    LONGEST_OPERATOR = 128
};

/* The ranges, Python stack and layer of a call. */
struct framework_site {
    trace_ref ranges, context;
    trace_ref forward; /* in a backward pass, the context of the forward operator; else `context` */
};

struct autograd_node {
    bool runs;
    trace_ref forward;     /* 0 if it is not known */
    uintptr_t outer_frame; /* the innermost Python frame from before the node */
};

struct open_operator {
    const void *token;
    struct autograd_node node;   /* that it runs in, or is */
    struct framework_site *site; /* that of the outermost ATen operator around it, or NULL */
    struct framework_site own_site;
    uint64_t thread, first_node;    /* as in operator_call */
    trace_ref name_ref, inputs_ref; /* XLA's operators have these, and not the rest */
    uint32_t name_length, input_words;
    char name[LONGEST_OPERATOR];
    int64_t inputs[OPERATOR_INPUT_WORDS];
};

/* The caller fills in the name and the inputs. Gives NULL if there is no room. */
struct open_operator *operator_push(const void *token);
/* Gives NULL if the operator is not open on this thread. */
struct open_operator *operator_find(const void *token);
/* Also closes the operators inside it that never ended. */
void operator_pop(const struct open_operator *open);
struct open_operator *operator_innermost(void);
struct open_operator *operator_outside(const struct open_operator *open);
void operators_after_fork(void);

uint64_t operator_digest(const struct open_operator *open);
/* Needs the lock. `calls` and `folded` are as for python_frame_define, here for the inputs. */
trace_ref operator_define(const struct open_operator *open, trace_ref parent, uint32_t calls,
                          bool *folded);
