/* Keeps each thread's stack of open NVTX ranges. */
#include "record/ranges/ranges.h"

#include "record/core/caller_state.h"
#include "record/core/context.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "record/core/thread.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEEPEST = 128,
    OVERLAPS_TOLERATED = 8
};

struct open_range {
    const void *domain;
    uint64_t id;
    struct timeline_span span;
    trace_ref node;      /* 0 if it is not in the trace */
    bool was_started;    /* by nvtxRangeStart, not by a push */
    size_t pushes_below; /* pushes that were too deep to keep, and are popped after this one */
};

/* Another thread may end a started range, so a stack that may hold one is used under the lock. */
struct range_stack {
    trace_ref *context;
    bool is_shared;
    size_t count, pushes_too_deep;
    unsigned overlaps; /* started ranges that ended before a later one */
    struct open_range open[DEEPEST];
};

static THREAD_LOCAL struct range_stack *own;
TABLE static struct index stack_of_id;

static const char *const library_domains[LIBRARY_DOMAINS] = {
    "CCCL", [NCCL_DOMAIN] = "NCCL", [XLA_DOMAIN] = XLA_DOMAIN_NAME};
HOT_DATA const void *library_domain_handles[LIBRARY_DOMAINS];

void record_nvtx_domain(const void *handle, const char *name)
{
    record_nvtx_handle(handle, name);
    for (size_t i = 0; name && i < LIBRARY_DOMAINS; i++)
        if (strcmp(name, library_domains[i]) == 0)
            STORE(library_domain_handles[i], handle);
}

static void free_own_stack(void)
{
    LOCKED();
    struct range_stack *stack = own;
    for (size_t i = 0; stack && i < stack->count; i++) {
        struct digest key = digest_of_number(stack->open[i].id);
        if (stack->open[i].was_started && index_pointer(&stack_of_id, key) == stack) {
            index_remove(&stack_of_id, key);
            timeline_keep_orphan(key, stack->open[i].span);
        }
    }
    free(stack);
    own = NULL;
    this_thread.context = 0;
}

static struct range_stack *own_stack(void)
{
    static THREAD_LOCAL struct thread_cleanup cleanup;
    if (unlikely(!own)) {
        KEEP_CALLER_STATE();
        own = calloc(1, sizeof *own);
        if (own)
            own->context = &this_thread.context;
        thread_at_exit(&cleanup, free_own_stack);
    }
    return own;
}

static trace_ref node_below(const struct range_stack *stack, size_t position)
{
    while (position && !stack->open[position - 1].node)
        position--;
    return position ? stack->open[position - 1].node : 0;
}

/* Started ranges that keep ending out of order are concurrent, like the operators of an inference
 * engine. We do not nest them, since a few names would then make an endless number of paths. */
static trace_ref parent_at(const struct range_stack *stack, size_t position, bool was_started)
{
    if (was_started && stack->overlaps >= OVERLAPS_TOLERATED)
        while (position && stack->open[position - 1].was_started)
            position--;
    return node_below(stack, position);
}

/* Gives the ranges from `position` on their current parents. Needs the lock if there are any. */
static void update_parents(struct range_stack *stack, size_t position)
{
    for (; position < stack->count; position++) {
        struct open_range *range = &stack->open[position];
        if (!range->node)
            continue;
        struct trace_context node = *(const struct trace_context *)record_body(range->node);
        node.parent = parent_at(stack, position, range->was_started);
        range->node = context_node(node);
        if (!range->node)
            range->node = context_folded(node.parent);
    }
    __atomic_store_n(stack->context, node_below(stack, stack->count), __ATOMIC_RELAXED);
}

static void close_range(struct range_stack *stack, size_t position)
{
    const struct open_range *range = &stack->open[position];
    timeline_close(range->span);
    if (!range->was_started)
        stack->pushes_too_deep += range->pushes_below;
    else if (position + 1 < stack->count && range[1].was_started &&
             stack->overlaps < OVERLAPS_TOLERATED)
        STORE(stack->overlaps, stack->overlaps + 1);
    STORE(stack->count, stack->count - 1);
    if (position < stack->count)
        memmove(&stack->open[position], &stack->open[position + 1],
                (stack->count - position) * sizeof *stack->open);
    update_parents(stack, position);
}

static bool holds_started(const struct range_stack *stack)
{
    for (size_t i = 0; i < stack->count; i++)
        if (stack->open[i].was_started)
            return true;
    return false;
}

static void open_shared(struct range_stack *stack, struct open_range range, trace_ref parent)
{
    KEEP_CALLER_STATE();
    LOCKED();
    if (range.was_started && !remember_pointer(&stack_of_id, digest_of_number(range.id), stack))
        return;
    stack->open[stack->count++] = range;
    stack->is_shared = holds_started(stack);
    /* The parent may have ended since the node was chosen. */
    bool is_same = parent == parent_at(stack, stack->count - 1, range.was_started);
    update_parents(stack, is_same ? stack->count : stack->count - 1);
}

static void open_range(struct open_range range, struct range_name name)
{
    struct range_stack *stack = is_library_domain(range.domain) ? NULL : own_stack();
    if (!stack)
        return;
    /* Other threads only ever lower the count. */
    if (LOAD(stack->count) == DEEPEST) {
        stack->pushes_too_deep += !range.was_started;
        note_gap(TRACE_GAP_FOLDED_CONTEXTS);
        return;
    }
    trace_ref parent = LOAD(this_thread.context);
    if (!range.was_started) {
        range.pushes_below = stack->pushes_too_deep;
        stack->pushes_too_deep = 0;
    } else if (LOAD(stack->overlaps) >= OVERLAPS_TOLERATED) {
        LOCKED();
        parent = parent_at(stack, stack->count, true);
    }
    range.node = range_node_enter(parent, TRACE_CONTEXT_RANGE, range.domain, name, &range.span);
    if (range.was_started || stack->is_shared) {
        open_shared(stack, range, parent);
    } else {
        stack->open[stack->count++] = range;
        if (range.node)
            this_thread.context = range.node;
    }
}

void record_range_push(const void *domain, struct range_name name)
{
    open_range((struct open_range){.domain = domain}, name);
}

void record_range_start(const void *domain, struct range_name name, uint64_t id)
{
    open_range((struct open_range){.domain = domain, .id = id, .was_started = true}, name);
}

/* Each domain has pushes and pops of its own, so the one to close need not be the innermost. */
static bool pop_anywhere(struct range_stack *stack, const void *domain)
{
    KEEP_CALLER_STATE();
    LOCKED();
    stack->is_shared = holds_started(stack);
    for (size_t i = stack->count; i-- > 0;) {
        if (!stack->open[i].was_started && stack->open[i].domain == domain) {
            close_range(stack, i);
            return true;
        }
    }
    return false;
}

void record_range_pop(const void *domain)
{
    if (is_library_domain(domain))
        return;
    struct range_stack *stack = own;
    if (stack && stack->pushes_too_deep)
        stack->pushes_too_deep--;
    else if (stack && !stack->is_shared && stack->count &&
             stack->open[stack->count - 1].domain == domain)
        close_range(stack, stack->count - 1);
    else if (!(stack && pop_anywhere(stack, domain)) && process_record())
        tally(TRACE_TALLY_UNBALANCED_POPS, 1);
}

/* Counts from 1, and gives 0 when the range is not in the stack. */
static size_t position_of(const struct range_stack *stack, uint64_t id)
{
    size_t position = stack ? stack->count : 0;
    while (position &&
           !(stack->open[position - 1].was_started && stack->open[position - 1].id == id))
        position--;
    return position;
}

void record_range_end(uint64_t id)
{
    KEEP_CALLER_STATE();
    LOCKED();
    struct range_stack *stack = index_pointer(&stack_of_id, digest_of_number(id));
    size_t position = position_of(stack, id);
    if (position)
        close_range(stack, position - 1);
    else
        timeline_close_orphan(digest_of_number(id));
    /* A tool that needs no ids may give all ranges the same. */
    if (!position_of(stack, id))
        index_remove(&stack_of_id, digest_of_number(id));
}

void record_mark(const void *domain, struct range_name name)
{
    if (!is_library_domain(domain))
        range_node_enter(LOAD(this_thread.context), TRACE_CONTEXT_MARK, domain, name,
                         &(struct timeline_span){0});
}

/* A forked child keeps its pushes without their names, so that its pops still balance. */
void ranges_after_fork(void)
{
    index_forget(&stack_of_id);
    size_t kept = 0;
    for (size_t i = 0; own && i < own->count; i++)
        if (!own->open[i].was_started)
            own->open[kept++] = (struct open_range){.domain = own->open[i].domain,
                                                    .pushes_below = own->open[i].pushes_below};
    if (own)
        own->count = kept;
}
