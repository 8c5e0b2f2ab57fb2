/* Follows PyTorch's operators, and links each autograd node to the forward call that made it. */
#include "record/frameworks/autograd.h"

#include "base/span.h"
#include "record/core/caller_state.h"
#include "record/core/define.h"
#include "record/core/fork.h"
#include "record/frameworks/layers.h"
#include "record/frameworks/operators.h"
#include "record/stacks/stack.h"

/* The engine runs each node inside this, and then sums the node's gradients there. */
#define ENGINE_STEP "autograd::engine::evaluate_function"
/* The number of every AccumulateGrad node. */
#define NO_NUMBER UINT64_MAX

enum {
    LINKS = 1 << 18,
    THREAD_STRIDE = 40503 /* keeps the recent nodes of different threads apart */
};

/* A link is a tag of the node in the high half, and the forward context in the low half. A newer
 * node overwrites an older one, so no end of a node needs to be seen. */
static uint64_t links[LINKS];
static THREAD_LOCAL trace_ref last_forward;

void autograd_after_fork(void)
{
    last_forward = 0;
    operators_after_fork();
}

static uint64_t *link_of(uint64_t thread, uint64_t node)
{
    return &links[(node + thread * THREAD_STRIDE) % LINKS];
}

static uint64_t tag_of(uint64_t thread, uint64_t node)
{
    return digest_mix(digest_mix(fork_generation(), thread), node) & ~(uint64_t)UINT32_MAX;
}

static trace_ref forward_of(uint64_t thread, uint64_t node)
{
    uint64_t link = LOAD(*link_of(thread, node)) ^ tag_of(thread, node);
    return link <= UINT32_MAX ? link : 0;
}

static void begin_node(struct open_operator *open, const struct operator_call *call)
{
    /* The engine runs an AccumulateGrad as soon as its gradient is there, which is right after the
     * node that made the gradient. */
    if (call->node != NO_NUMBER)
        last_forward = forward_of(call->thread, call->node);
    open->node = (struct autograd_node){true, last_forward, layers_innermost_frame()};
    struct open_operator *outer = operator_outside(open);
    if (outer && span_starts_with((struct span){outer->name, outer->name_length}, ENGINE_STEP))
        outer->node = open->node;
}

void record_operator_begin(const struct operator_call *call)
{
    fork_check();
    struct open_operator *open = operator_push(call->token);
    if (!open)
        return;
    open->name_length = strnlen(call->name, sizeof open->name);
    memcpy(open->name, call->name, open->name_length);
    open->input_words = call->input_words;
    memcpy(open->inputs, call->inputs, call->input_words * sizeof *call->inputs);
    open->thread = call->thread;
    open->first_node = call->is_node ? NO_NUMBER : call->node;
    if (call->is_node) {
        begin_node(open, call);
    } else if (span_starts_with((struct span){open->name, open->name_length}, "aten::")) {
        const struct open_operator *outer = operator_outside(open);
        open->site = outer && outer->site ? outer->site : &open->own_site;
    }
}

/* Operators inside this one may have linked their nodes already. */
__attribute__((noinline)) static void link_nodes(const struct open_operator *open, uint64_t end)
{
    KEEP_CALLER_STATE();
    trace_ref forward = 0;
    uint64_t node = end - open->first_node > LINKS ? end - LINKS : open->first_node;
    for (; node < end; node++) {
        if (forward_of(open->thread, node))
            continue;
        forward = forward ?: stack_forward_site();
        STORE(*link_of(open->thread, node), tag_of(open->thread, node) | forward);
    }
}

void record_operator_end(const void *token, uint64_t next_node)
{
    const struct open_operator *open = operator_find(token);
    if (!open)
        return;
    bool is_outermost = !open->site || open->site == &open->own_site;
    if (is_outermost && next_node > open->first_node && record_header() && !record_lock_is_ours())
        link_nodes(open, next_node);
    operator_pop(open);
}
