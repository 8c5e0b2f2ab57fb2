#include "record/stack.h"

#include "names/python.h"
#include "record/context.h"
#include "record/define.h"
#include "record/native_stack.h"
#include "record/process.h"
#include "record/python_stack.h"

#include <stdio.h>

struct stack_key {
    uint64_t digest;
    trace_ref parent;
    uint32_t kind;
};

/* 0 when the stack is new and there is room to define it. */
static trace_ref known_context(const struct stack_key *key)
{
    trace_ref context = memo_get(MEMO_STACK, key, sizeof *key);
    return context || context_fullness() < 1 ? context : context_folded(key->parent);
}

static trace_ref remembered(const struct stack_key *key, trace_ref context)
{
    if (context)
        memo_set(MEMO_STACK, key, sizeof *key, context);
    return context ? context : context_folded(key->parent);
}

static trace_ref with_python(trace_ref parent)
{
    struct python_stack stack = python_stack_find();
    if (!stack.digest)
        return parent;
    struct stack_key key = {stack.digest, parent, TRACE_STACKS_PYTHON};
    LOCKED();
    trace_ref context = known_context(&key);
    return context ? context : remembered(&key, python_stack_define(&stack, parent));
}

/* Apart, so that its large frame is not everyone's. */
__attribute__((noinline)) static trace_ref with_native(trace_ref parent)
{
    struct native_stack stack;
    native_stack_find(&stack);
    if (!stack.depth)
        return parent;
    struct stack_key key = {digest_of(stack.addresses, stack.depth * sizeof(void *), 0).high,
                            parent, TRACE_STACKS_NATIVE};
    record_lock();
    trace_ref context = known_context(&key);
    record_unlock();
    if (context)
        return context;
    context = native_stack_define(&stack, parent);
    LOCKED();
    return remembered(&key, context);
}

trace_ref stack_context(unsigned kinds)
{
    trace_ref context = LOAD(this_thread.context);
    if (kinds & TRACE_STACKS_PYTHON)
        context = with_python(context);
    return kinds & TRACE_STACKS_NATIVE ? with_native(context) : context;
}

static const char *text_at(trace_ref ref)
{
    return ref ? ((const struct trace_string *)record_body(ref))->text : "";
}

char *stack_maker(void)
{
    trace_ref context = process_record() ? with_python(0) : 0;
    const struct trace_frame *maker = NULL;
    for (const struct trace_context *node; context; context = node->parent) {
        node = record_body(context);
        if (node->kind != TRACE_CONTEXT_PYTHON || !node->name)
            continue;
        const struct trace_frame *frame = record_body(node->name);
        bool is_machinery =
            names_python_code(text_at(frame->file), text_at(frame->module)) == PYTHON_MACHINERY;
        if (!maker || !is_machinery)
            maker = frame;
        if (!is_machinery)
            break;
    }
    char *text;
    return maker && asprintf(&text, "%s.%s", text_at(maker->module), text_at(maker->function)) >= 0
               ? text
               : NULL;
}
