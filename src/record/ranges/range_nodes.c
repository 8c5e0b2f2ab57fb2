/* Turns the name of an NVTX range or mark into its node in the context tree. */
#include "record/ranges/range_nodes.h"

#include "record/core/cache.h"
#include "record/core/caller_state.h"
#include "record/core/context.h"
#include "record/core/define.h"
#include "record/core/process.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum {
    RANGE_NAME_MAX = 1024,
    NUMBERED_SIBLINGS = 256,
    SIBLINGS = 4096,
    MOST_HANDLES = 1 << 16
};

/* This is no TABLE: a forked child needs the names, and it never points to freed memory. */
static struct index text_of_handle;
static bool dropped_handles;

void record_nvtx_handle(const void *handle, const char *text)
{
    if (!handle || !text)
        return;
    KEEP_CALLER_STATE();
    LOCKED();
    /* Numbered names, such as "step 17", must leave room for others. */
    size_t room = strpbrk(text, DIGITS) ? MOST_HANDLES / 2 : MOST_HANDLES;
    struct digest key = digest_of_pointer(handle);
    union index_value *value = text_of_handle.count < room ? index_add(&text_of_handle, key)
                                                           : index_find(&text_of_handle, key);
    dropped_handles |= !value;
    if (!value || (value->pointer && strncmp(value->pointer, text, RANGE_NAME_MAX) == 0))
        return;
    if (value->pointer)
        epoch_advance();
    free(__atomic_exchange_n(&value->pointer, strndup(text, RANGE_NAME_MAX), __ATOMIC_RELEASE));
}

static const char *text_of(const void *handle)
{
    return handle ? index_pointer(&text_of_handle, digest_of_pointer(handle)) : NULL;
}

/* Turns "step 17" into "step #". Returns false when the text has no number. */
static bool blank_numbers(const char *text, size_t length, char pattern[RANGE_NAME_MAX + 1])
{
    const char *end = text + length;
    bool any = false;
    while (text < end) {
        size_t digits = strspn(text, DIGITS);
        any |= digits;
        *pattern++ = *(digits ? "#" : text);
        text += digits ? digits : 1;
    }
    *pattern = '\0';
    return any;
}

static trace_ref existing(struct trace_context node, const char *text, size_t length)
{
    node.name = defined(TRACE_STRING, text, length);
    return node.name ? defined(TRACE_CONTEXT, &node, sizeof node) : 0;
}

/* Counts the names below `parent` that match `pattern`. "" matches all. */
static uint64_t sibling_count(trace_ref parent, const char *pattern)
{
    struct digest key = digest_of(pattern, strlen(pattern), parent);
    return memo_get(MEMO_SIBLINGS, &key, sizeof key);
}

static bool add_sibling(trace_ref parent, const char *pattern, uint64_t limit)
{
    struct digest key = digest_of(pattern, strlen(pattern), parent);
    uint64_t taken = sibling_count(parent, pattern);
    return taken < limit && memo_set(MEMO_SIBLINGS, &key, sizeof key, taken + 1);
}

static trace_ref named(struct trace_context node, const char *text, size_t length)
{
    trace_ref ref = existing(node, text, length);
    if (ref || context_fullness() >= 1 || !add_sibling(node.parent, "", SIBLINGS))
        return ref;
    node.name = define_string(text, length);
    return node.name ? context_node(node) : 0;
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

/* Too many numbered names are merged into their pattern. That starts well before the tree is full,
 * to keep room for the ranges inside them. */
static trace_ref node_for(struct trace_context node, const char *text, bool *folded)
{
    static char pattern[RANGE_NAME_MAX + 1];
    size_t length = strnlen(text, RANGE_NAME_MAX);
    trace_ref ref = existing(node, text, length);
    if (ref)
        return ref;
    /* We remember nothing new under a full parent, or memory would grow with each name. */
    double fullness = context_fullness();
    *folded = blank_numbers(text, length, pattern) &&
              (fullness >= 1 || sibling_count(node.parent, "") >= SIBLINGS ||
               !add_sibling(node.parent, pattern, fullness < 0.5 ? NUMBERED_SIBLINGS : 1));
    ref = *folded ? named(node, pattern, strlen(pattern)) : named(node, text, length);
    *folded |= !ref;
    if (*folded)
        note_gap(TRACE_GAP_FOLDED_CONTEXTS);
    return ref ? ref : other(node);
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
    bool folded = !text && name.registered && dropped_handles;
    trace_ref ref =
        folded ? other(node) : node_for(node, text && *text ? text : "(unnamed)", &folded);
    struct counter counter =
        counter_for((struct trace_cell){.subject = ref, .outcome = TRACE_ENTERED});
    record_unlock();

    count_instance(counter, span);
    if (counter.count)
        cache_add(key, counter, epoch, folded);
    return ref;
}

trace_ref range_node_enter(trace_ref parent, enum trace_context_kind kind, const void *domain,
                           struct range_name name, struct timeline_span *span)
{
    struct digest digest = {(uintptr_t)name.registered, 0};
    if (name.text)
        digest = digest_of(name.text, strnlen(name.text, RANGE_NAME_MAX), 0);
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
