/* Finds the calling thread's whole context, and caches it by the digest of each stack. */
#include "record/stacks/stack.h"

#include "names/python.h"
#include "record/core/cache.h"
#include "record/core/caller_state.h"
#include "record/core/context.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "record/frameworks/frameworks.h"
#include "record/frameworks/layers.h"
#include "record/frameworks/operators.h"
#include "record/stacks/native_stack.h"
#include "record/stacks/python_stack.h"

#include <stdio.h>

/* These are more kinds of keys, next to those of enum trace_stacks. */
enum {
    LAYERS = 1 << 6,
    OPERATOR = 1 << 7,
    ONE_NODE = 1 << 8 /* plus its trace_context_kind */
};

enum {
    RECENT_STACKS = 1 << 14,
    CALLS_BETWEEN_TRIES = 16,
};

/* The context of each stack that a thread has looked for lately. The lock guards it. A stack that
 * loses its slot is found in the context tree again, so the table need not grow. */
static struct recent {
    uint64_t digest;
    trace_ref context;
    uint16_t calls; /* since it was last defined */
    bool has_folded_frames;
} recent[RECENT_STACKS];

static bool has_frameworks;

void stack_start(void)
{
    STORE(has_frameworks, process_setting(SETTING_FRAMEWORKS));
    if (process_setting(SETTING_STACKS))
        slow_path_add(SLOW_STACKS);
}

/* `kind` says what `stack` points to. */
static trace_ref define_stack(uint32_t kind, const void *stack, trace_ref parent, uint32_t calls,
                              bool *has_folded_frames)
{
    if (kind == TRACE_STACKS_PYTHON)
        return python_stack_define(stack, parent, calls, has_folded_frames);
    if (kind == TRACE_STACKS_NATIVE)
        return native_stack_define(stack, parent);
    LOCKED();
    if (kind == LAYERS)
        return layers_define(stack, parent);
    if (kind == OPERATOR)
        return operator_define(stack, parent, calls, has_folded_frames);
    return context_node(
        (struct trace_context){parent, kind - ONE_NODE, *(const trace_ref *)stack, 0});
}

/* The thread's launch cache avoids the lock. */
ALWAYS_INLINE trace_ref cached_context(uint64_t digest, uint32_t kind, trace_ref parent)
{
    struct launch_key key = key_for(KEY_STACK, digest, kind, parent);
    const struct cache_entry *entry = cache_find(&key);
    return entry ? (trace_ref)entry_value(entry) : 0;
}

/* The stack is also cached under `alias`, which may be the same as `digest`. */
__attribute__((noinline)) static trace_ref
context_slowly(uint64_t digest, uint64_t alias, uint32_t kind, trace_ref parent, const void *stack)
{
    KEEP_CALLER_STATE();
    uint32_t epoch = LOAD(shared_state.epoch);
    struct launch_key key = key_for(KEY_STACK, digest, kind, parent);
    struct digest id = digest_of(&key, sizeof key, fork_generation());
    struct recent *slot = &recent[id.high % RECENT_STACKS];

    record_lock();
    bool is_known = slot->digest == id.low;
    if (is_known && slot->has_folded_frames)
        slot->calls++;
    struct recent found = *slot;
    uint64_t first_new = record_header()->used / TRACE_ALIGN;
    record_unlock();

    /* A stack with folded frames is defined again and again, until they have proved frequent. */
    bool transient = false;
    if (!is_known || found.calls >= CALLS_BETWEEN_TRIES) {
        uint32_t calls = is_known ? found.calls : 1;
        found = (struct recent){.digest = id.low};
        found.context = define_stack(kind, stack, parent, calls, &found.has_folded_frames);
        transient = found.context < first_new; /* There may be no end to such stacks. */
        LOCKED();
        if (!found.context)
            found = (struct recent){id.low, context_folded(parent), 0, false};
        *slot = found;
    }

    if (!found.has_folded_frames) {
        cache_add_value(&key, found.context, epoch, transient);
        key.handle = alias;
        if (alias != digest)
            cache_add_value(&key, found.context, epoch, transient);
    }
    return found.context;
}

static trace_ref context_for(uint64_t digest, uint32_t kind, trace_ref parent, const void *stack)
{
    return cached_context(digest, kind, parent)
               ?: context_slowly(digest, digest, kind, parent, stack);
}

static trace_ref with_node(trace_ref parent, enum trace_context_kind kind, trace_ref name)
{
    return context_for(name, ONE_NODE + kind, parent, &name);
}

static bool tree_has_spare_room(void)
{
    LOCKED();
    return context_fullness() < 0.5;
}

enum python_need {
    WHOLE_STACK,
    STACK_IF_ROOM,
    OWN_FRAMES /* without those of a thread that waits for this one */
};

static trace_ref with_python(trace_ref parent, enum python_need need)
{
    struct python_stack stack = python_stack_find(need != OWN_FRAMES);
    trace_ref context =
        stack.digest ? cached_context(stack.digest, TRACE_STACKS_PYTHON, parent) : parent;
    if (context || !stack.digest)
        return context;
    /* Each eval() makes new code with a new digest. Its content is found with no new entry. */
    uint64_t content = python_stack_content(&stack);
    context = cached_context(content, TRACE_STACKS_PYTHON, parent);
    if (context || (need == STACK_IF_ROOM && !tree_has_spare_room()))
        return context;
    return context_slowly(content, stack.digest, TRACE_STACKS_PYTHON, parent, &stack);
}

trace_ref stack_python(void)
{
    return with_python(0, STACK_IF_ROOM);
}

/* This is not inlined, so that only native stacks need its large stack frame. */
__attribute__((noinline)) static trace_ref with_native(trace_ref parent)
{
    struct native_stack stack;
    native_stack_find(&stack);
    return stack.depth ? context_for(stack.digest, TRACE_STACKS_NATIVE, parent, &stack) : parent;
}

/* An autograd node takes the stack and the layer of the forward operator that made it. Python code
 * that runs inside the node adds its own: it may autotune, or recompute a checkpoint. */
static struct framework_site find_site(const struct open_operator *innermost, trace_ref ranges)
{
    const struct autograd_node *node = innermost && innermost->node.runs ? &innermost->node : NULL;
    struct running_layers layers;
    layers_find(&layers, node ? node->outer_frame : 0);
    trace_ref forward = node && !layers.count ? node->forward : 0;
    trace_ref context = node ? with_node(ranges, TRACE_CONTEXT_BACKWARD, forward) : ranges;
    if (forward && layers_innermost_frame() == node->outer_frame)
        return (struct framework_site){ranges, context, forward};
    context = with_python(context, forward ? OWN_FRAMES : WHOLE_STACK);
    if (layers.count)
        context = context_for(layers.digest, LAYERS, context, &layers);
    return (struct framework_site){ranges, context, context};
}

/* The Python stack cannot change inside an ATen operator, so it is read once for each. */
static struct framework_site current_site(trace_ref ranges)
{
    struct open_operator *innermost = operator_innermost();
    struct framework_site *known = innermost ? innermost->site : NULL;
    if (!known)
        return find_site(innermost, ranges);
    if (!known->context || known->ranges != ranges)
        *known = find_site(innermost, ranges);
    return *known;
}

trace_ref stack_forward_site(void)
{
    return current_site(LOAD(this_thread.context)).forward;
}

__attribute__((noinline)) static trace_ref with_frameworks(trace_ref ranges, unsigned kinds)
{
    trace_ref context = current_site(ranges).context;
    bool has_python = context != ranges;
    if (kinds & TRACE_STACKS_NATIVE)
        context = with_native(context);
    if (!has_python && xla_is_compiling())
        context = with_node(context, TRACE_CONTEXT_AUTOTUNING, 0);
    const struct open_operator *innermost = operator_innermost();
    return innermost ? context_for(operator_digest(innermost), OPERATOR, context, innermost)
                     : context;
}

trace_ref stack_context(unsigned kinds)
{
    trace_ref context = LOAD(this_thread.context);
    if (kinds && LOAD(has_frameworks)) {
        context = with_frameworks(context, kinds);
    } else {
        if (kinds & TRACE_STACKS_PYTHON)
            context = with_python(context, WHOLE_STACK);
        if (kinds & TRACE_STACKS_NATIVE)
            context = with_native(context);
    }
    return this_thread.call ? with_node(context, TRACE_CONTEXT_CALL, this_thread.call) : context;
}

static const char *text_at(trace_ref ref)
{
    return ref ? ((const struct trace_string *)record_body(ref))->text : "";
}

char *stack_python_caller(void)
{
    trace_ref context = process_record() ? with_python(0, WHOLE_STACK) : 0;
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
