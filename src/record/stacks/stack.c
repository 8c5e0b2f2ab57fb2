/* Finds the calling thread's whole context, and caches it by the digest of each stack. */
#include "record/stacks/stack.h"

#include "names/python.h"
#include "record/core/cache.h"
#include "record/core/caller_state.h"
#include "record/core/context.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "record/stacks/native_stack.h"
#include "record/stacks/python_stack.h"

#include <stdio.h>

/* This is one more kind of key, next to those of enum trace_stacks. */
enum {
    LIBRARY_CALL = 1 << 8
};

void stack_start(void)
{
    if (process_setting(SETTING_STACKS))
        slow_path_add(SLOW_STACKS);
}

typedef trace_ref stack_definer(const void *stack, trace_ref parent);

__attribute__((noinline)) static trace_ref
context_slowly(const struct launch_key *key, stack_definer *define_stack, const void *stack)
{
    KEEP_CALLER_STATE();
    uint32_t epoch = LOAD(shared_state.epoch);
    record_lock();
    trace_ref context = memo_get(MEMO_STACK, key, sizeof *key);
    bool is_new = !context && context_fullness() < 1;
    record_unlock();
    if (is_new)
        context = define_stack(stack, key->context);

    record_lock();
    bool folded = !context;
    if (folded)
        context = context_folded(key->context);
    else if (is_new)
        memo_set(MEMO_STACK, key, sizeof *key, context);
    record_unlock();

    cache_add(key, (struct counter){.count = (uint64_t *)(uintptr_t)context}, epoch, folded);
    return context;
}

/* The thread's launch cache avoids the lock. The entry holds the context in place of a counter. */
static trace_ref context_for(uint64_t digest, uint32_t kind, trace_ref parent,
                             stack_definer *define_stack, const void *stack)
{
    struct launch_key key = key_for(KEY_STACK, digest, kind, parent);
    const struct cache_entry *entry = cache_find(&key);
    if (entry)
        return (trace_ref)(uintptr_t)entry->count;
    struct launch_key copy = key; /* This lets `key` itself stay in registers. */
    return context_slowly(&copy, define_stack, stack);
}

static trace_ref with_python(trace_ref parent)
{
    struct python_stack stack = python_stack_find();
    return stack.digest
               ? context_for(stack.digest, TRACE_STACKS_PYTHON, parent, python_stack_define, &stack)
               : parent;
}

/* This is not inlined, so that only native stacks need its large stack frame. */
__attribute__((noinline)) static trace_ref with_native(trace_ref parent)
{
    struct native_stack stack;
    native_stack_find(&stack);
    return stack.depth
               ? context_for(stack.digest, TRACE_STACKS_NATIVE, parent, native_stack_define, &stack)
               : parent;
}

static trace_ref define_call(const void *call, trace_ref parent)
{
    LOCKED();
    return context_node(
        (struct trace_context){parent, TRACE_CONTEXT_CALL, *(const trace_ref *)call, 0});
}

trace_ref stack_context(unsigned kinds)
{
    trace_ref context = LOAD(this_thread.context);
    if (kinds & TRACE_STACKS_PYTHON)
        context = with_python(context);
    if (kinds & TRACE_STACKS_NATIVE)
        context = with_native(context);
    trace_ref call = this_thread.call;
    return call ? context_for(call, LIBRARY_CALL, context, define_call, &call) : context;
}

static const char *text_at(trace_ref ref)
{
    return ref ? ((const struct trace_string *)record_body(ref))->text : "";
}

char *stack_python_caller(void)
{
    trace_ref context = process_record() ? with_python(0) : 0;
    const struct trace_frame *caller = NULL;
    for (const struct trace_context *node; context; context = node->parent) {
        node = record_body(context);
        if (node->kind != TRACE_CONTEXT_PYTHON || !node->name)
            continue;
        const struct trace_frame *frame = record_body(node->name);
        bool is_machinery =
            names_python_code(text_at(frame->file), text_at(frame->module)) == PYTHON_FRAMEWORK;
        if (!caller || !is_machinery)
            caller = frame;
        if (!is_machinery)
            break;
    }
    char *text;
    return caller &&
                   asprintf(&text, "%s.%s", text_at(caller->module), text_at(caller->function)) >= 0
               ? text
               : NULL;
}
