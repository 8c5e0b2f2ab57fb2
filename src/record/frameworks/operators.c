/* Keeps each thread's stack of running operators, and writes their nodes of the context tree.
 * Most operators launch nothing, so an operator gets no record until something happens inside it.
 */
#include "record/frameworks/operators.h"

#include "base/span.h"
#include "record/core/budget.h"
#include "record/core/caller_state.h"
#include "record/core/context.h"
#include "record/core/define.h"
#include "record/core/thread.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    DEEPEST = 64
};

static THREAD_LOCAL struct open_operator *stack;
static THREAD_LOCAL uint32_t depth;

static struct budget shapes = {.free = 1 << 15, .step = 1 << 10};

static void free_stack(void)
{
    free(stack);
    stack = NULL;
    depth = 0;
}

__attribute__((noinline)) static void make_stack(void)
{
    static THREAD_LOCAL struct thread_cleanup cleanup;
    KEEP_CALLER_STATE();
    stack = malloc(DEEPEST * sizeof *stack);
    thread_at_exit(&cleanup, free_stack);
}

struct open_operator *operator_push(const void *token)
{
    if (unlikely(!stack))
        make_stack();
    if (unlikely(!stack || depth == DEEPEST))
        return NULL;
    struct open_operator *open = &stack[depth];
    memset(open, 0, offsetof(struct open_operator, name));
    open->token = token;
    if (depth++)
        open->node = open[-1].node;
    return open;
}

struct open_operator *operator_find(const void *token)
{
    for (uint32_t i = depth; i-- > 0;)
        if (stack[i].token == token)
            return &stack[i];
    return NULL;
}

void operator_pop(const struct open_operator *open)
{
    depth = open - stack;
}

struct open_operator *operator_innermost(void)
{
    return depth ? &stack[depth - 1] : NULL;
}

struct open_operator *operator_outside(const struct open_operator *open)
{
    return open > stack ? &stack[open - stack - 1] : NULL;
}

/* The open operators refer to the parent's trace. */
void operators_after_fork(void)
{
    depth = 0;
    shapes.used = 0;
}

uint64_t operator_digest(const struct open_operator *open)
{
    uint64_t digest = open->name_length
                          ? digest_of(open->name, open->name_length, 0).low
                          : digest_mix(digest_mix(0, open->name_ref), open->inputs_ref);
    for (uint32_t i = 0; i < open->input_words; i++)
        digest = digest_mix(digest, open->inputs[i]);
    return digest;
}

/* Writes a text such as "float32[8,16], int64[8] +3". */
static void write_inputs(FILE *out, const int64_t *word, const int64_t *end)
{
    for (const char *separator = ""; word < end; separator = ", ") {
        int64_t first = *word++;
        int64_t dimensions = *word++;
        if (dimensions == OPERATOR_MORE_TENSORS) {
            fprintf(out, " +%" PRId64, first);
            continue;
        }
        fprintf(out, "%s%s[%s", separator, (const char *)first, dimensions < 0 ? "?" : "");
        for (int64_t i = 0; i < dimensions; i++)
            fprintf(out, "%s%" PRId64, i ? "," : "", *word++);
        fputc(']', out);
    }
}

trace_ref operator_define(const struct open_operator *open, trace_ref parent, uint32_t calls,
                          bool *folded)
{
    struct trace_context node = {parent, TRACE_CONTEXT_OPERATOR, open->name_ref, open->inputs_ref};
    if (!open->name_length)
        return context_node(node);
    bool has_room = context_fullness() < 1;
    node.name = context_string(open->name, open->name_length);
    char *text = NULL;
    size_t length = 0;
    FILE *out = node.name ? open_memstream(&text, &length) : NULL;
    if (!out)
        return 0;
    write_inputs(out, open->inputs, open->inputs + open->input_words);
    fclose(out);

    node.detail = text ? defined(TRACE_STRING, text, length) : 0;
    if (!node.detail || !defined(TRACE_CONTEXT, &node, sizeof node)) {
        uint64_t key[] = {operator_digest(open), parent};
        *folded = !text || !has_room ||
                  !budget_admits_after(&shapes, digest_of(key, sizeof key, 0), calls);
        node.detail = *folded ? 0 : define_string(text, length);
    }
    free(text);
    return context_node(node);
}
