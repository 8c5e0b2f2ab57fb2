/* Turns the name of an NVTX range or mark into its node in the context tree. */
#include "record/ranges/range_nodes.h"

#include "record/core/cache.h"
#include "record/core/caller_state.h"
#include "record/core/context.h"
#include "record/core/define.h"
#include "record/core/name_folding.h"
#include "record/core/process.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_HANDLES = 1 << 15,
    RECENT_HANDLES = 1 << 12
};

/* This is no TABLE: a forked child needs the names, and it never points to freed memory. */
static struct index text_of_handle;
static bool dropped_handles;

/* A program may register a new name for each request. Past the first handles we keep the newest. */
static void make_room_for(const void *handle)
{
    static const void *recent[RECENT_HANDLES];
    static size_t next;
    if (text_of_handle.count < FIRST_HANDLES ||
        index_find(&text_of_handle, digest_of_pointer(handle)))
        return;
    const void **oldest = &recent[next++ % RECENT_HANDLES];
    dropped_handles |= *oldest != NULL;
    free(index_remove(&text_of_handle, digest_of_pointer(*oldest)).pointer);
    *oldest = handle;
}

void record_nvtx_handle(const void *handle, const char *text)
{
    if (!handle || !text)
        return;
    KEEP_CALLER_STATE();
    LOCKED();
    make_room_for(handle);
    union index_value *value = index_add(&text_of_handle, digest_of_pointer(handle));
    dropped_handles |= !value;
    if (!value || (value->pointer && strncmp(value->pointer, text, LONGEST_NAME) == 0))
        return;
    if (value->pointer)
        epoch_advance();
    free(__atomic_exchange_n(&value->pointer, strndup(text, LONGEST_NAME), __ATOMIC_RELEASE));
}

static const char *text_of(const void *handle)
{
    return handle ? index_pointer(&text_of_handle, digest_of_pointer(handle)) : NULL;
}

static trace_ref other(struct trace_context node)
{
    note_gap(TRACE_GAP_FOLDED_CONTEXTS);
    if (node.kind != TRACE_CONTEXT_MARK)
        return context_folded(node.parent);
    /* Readers would take a folded node for a range. */
    node.name = define_text("other");
    return context_node(node);
}

static void count_instance(struct counter counter, struct timeline_span *span)
{
    if (context_is_paused())
        return;
    if (counter.count)
        counter_add(counter, 1);
    if (unlikely(timeline_is_on()))
        *span = timeline_open(counter.count);
}

static trace_ref enter_slowly(const struct launch_key *key, struct trace_context node,
                              const void *domain, struct range_name name,
                              struct timeline_span *span)
{
    /* Another preload may put a range around our own call to open or mmap. */
    if (record_lock_is_ours() || !process_record())
        return 0;
    KEEP_CALLER_STATE();
    uint32_t epoch = LOAD(shared_state.epoch);

    record_lock();
    const char *text = name.text ? name.text : text_of(name.registered);
    node.detail = define_text(text_of(domain));
    bool is_settled = false;
    if (text || !name.registered || !dropped_handles)
        node.name = context_name(text && *text ? text : "(unnamed)", node.kind, &is_settled);
    trace_ref ref = node.name ? context_node(node) : 0;
    if (!ref)
        ref = other(node);
    struct counter counter =
        counter_for((struct trace_cell){.subject = ref, .outcome = TRACE_ENTERED});
    record_unlock();

    count_instance(counter, span);
    /* A name that may never come again would only push useful entries out of the cache. */
    if (counter.count && is_settled)
        cache_add(key, counter, epoch, false);
    return ref;
}

trace_ref range_node_enter(trace_ref parent, enum trace_context_kind kind, const void *domain,
                           struct range_name name, struct timeline_span *span)
{
    struct digest digest = {(uintptr_t)name.registered, 0};
    if (name.text)
        digest = digest_of(name.text, strnlen(name.text, LONGEST_NAME), 0);
    struct launch_key key = key_for(KEY_RANGE, digest.low, kind, parent);
    key.stream = digest.high;
    key.config.block[1] = (uint32_t)(uintptr_t)domain;
    key.config.block[2] = (uint32_t)((uintptr_t)domain >> 32);
    const struct cache_entry *entry = cache_find(&key);
    if (!entry)
        return enter_slowly(&key, (struct trace_context){parent, kind, 0, 0}, domain, name, span);
    count_instance(entry_counter(entry), span);
    return ((const struct trace_cell *)entry->count)->subject;
}
