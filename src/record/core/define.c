/* Appends records to the trace, and remembers them so that equal ones are written only once. */
#include "record/core/define.h"

#include "record/core/message.h"
#include "trace/writer.h"

#include <string.h>
#include <sys/resource.h>

static struct trace_writer writer;
static size_t timeline_bytes, timeline_limit;
TABLE static struct index known;
static THREAD_LOCAL bool was_refused;
static uint32_t early_gaps; /* noted before the trace was open; a forked child keeps them */

void note_gap(enum trace_gap gap)
{
    struct trace_header *header = record_header();
    __atomic_fetch_or(header ? &header->gaps : &early_gaps, gap, __ATOMIC_RELAXED);
}

void tally(enum trace_tally which, uint64_t count)
{
    __atomic_fetch_add(&record_header()->tallies[which], count, __ATOMIC_RELAXED);
}

int record_open(const char *path, size_t cap)
{
    int error = trace_writer_open(&writer, path, cap);
    if (!error) {
        STORE_RELEASE(shared_state.header, writer.header);
        struct rlimit limit;
        bool is_limited = getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < writer.cap;
        timeline_limit = (is_limited ? limit.rlim_cur : writer.cap) / 4 * 3;
        note_gap(LOAD(early_gaps));
    }
    return error;
}

/* Keeps a block that cannot be freed in a list, so that a leak checker does not report it. */
static void keep_reachable(void *block)
{
    static void *last;
    if (block) {
        memcpy(block, &last, sizeof last);
        last = block;
    }
}

void index_forget(struct index *index)
{
    keep_reachable(index->parts);
    *index = (struct index){0};
}

void record_after_fork(void)
{
    if (!record_lock_after_fork())
        keep_reachable(writer.path);
    writer.path = NULL;
    shared_state.header = NULL;
    trace_writer_abandon(&writer);
    timeline_bytes = 0;
    index_forget(&known);
}

static bool can_append(void)
{
    if (!writer.error)
        return true;
    if (!trace_writer_resume(&writer)) {
        was_refused |= trace_error_may_pass(writer.error);
        return false;
    }
    epoch_advance(); /* Kernels that were counted under another record now get their own. */
    return true;
}

void record_retry_soon(void)
{
    writer.retry_ns = 0;
}

bool record_was_refused(void)
{
    bool result = was_refused;
    was_refused = false;
    return result;
}

double record_fullness(void)
{
    return can_append() ? (double)(writer.header->used - timeline_bytes) /
                              (double)(writer.cap - timeline_bytes)
                        : 1;
}

trace_ref append_parts(enum trace_kind kind, const void *head, size_t head_size, const void *tail,
                       size_t tail_size, size_t size, size_t align)
{
    static int told_error;
    char *body = can_append() ? trace_begin(&writer, kind, size, align) : NULL;
    if (!body) {
        bool may_pass = trace_error_may_pass(writer.error);
        was_refused |= may_pass;
        if (writer.error > 0 && /* guard: one-message */ writer.error != told_error)
            message("cannot extend %s: %s; only kernels already seen are counted %s", writer.path,
                    strerror(writer.error), may_pass ? "until it can grow again" : "from here on");
        told_error = writer.error;
        return 0;
    }
    memcpy(body, head, head_size);
    if (tail_size)
        memcpy(body + head_size, tail, tail_size);
    return trace_commit(&writer);
}

trace_ref append(enum trace_kind kind, const void *body, size_t size)
{
    return append_parts(kind, body, size, NULL, 0, size, TRACE_ALIGN);
}

bool record_has_timeline_room(void)
{
    int error = LOAD(writer.error);
    return (!error || trace_error_may_pass(error)) && LOAD(record_header()->used) < timeline_limit;
}

trace_ref append_timeline(enum trace_kind kind, const void *head, size_t head_size, size_t size)
{
    trace_ref ref = append_parts(kind, head, head_size, NULL, 0, size, TRACE_ALIGN);
    timeline_bytes += ref ? size : 0;
    return ref;
}

bool remember_number(struct index *index, struct digest key, uint64_t number)
{
    union index_value *value = index_add(index, key);
    if (value)
        value->number = number;
    else
        note_gap(TRACE_GAP_NO_MEMORY);
    return value;
}

bool remember_pointer(struct index *index, struct digest key, void *pointer)
{
    return remember_number(index, key, (uintptr_t)pointer);
}

trace_ref defined(enum trace_kind kind, const void *body, size_t size)
{
    return index_number(&known, digest_of(body, size, kind));
}

trace_ref define_within(enum trace_kind kind, const void *body, size_t size, uint32_t *spent,
                        uint32_t limit)
{
    struct digest key = digest_of(body, size, kind);
    trace_ref ref = index_number(&known, key);
    if (!ref && *spent < limit) {
        ref = append(kind, body, size);
        if (ref && remember_number(&known, key, ref))
            ++*spent;
    }
    return ref;
}

trace_ref define(enum trace_kind kind, const void *body, size_t size)
{
    uint32_t spent = 0;
    return define_within(kind, body, size, &spent, 1);
}

trace_ref define_string(const char *text, size_t length)
{
    struct digest key = digest_of(text, length, TRACE_STRING);
    trace_ref ref = index_number(&known, key);
    if (!ref) {
        struct trace_string head = {length};
        ref = append_parts(TRACE_STRING, &head, sizeof head, text, length, sizeof head + length + 1,
                           TRACE_ALIGN);
        if (ref)
            remember_number(&known, key, ref);
    }
    return ref;
}

trace_ref define_text(const char *text)
{
    return text ? define_string(text, strlen(text)) : 0;
}

trace_ref define_bulk(const char *text)
{
    if (!text)
        return 0;
    size_t length = strlen(text);
    if (writer.header->used - timeline_bytes + length <= (writer.cap - timeline_bytes) / 2)
        return define_string(text, length);
    trace_ref ref = defined(TRACE_STRING, text, length);
    if (!ref)
        note_gap(TRACE_GAP_SIZE_CAP);
    return ref;
}

uint64_t memo_get(enum memo memo, const void *key, size_t size)
{
    return index_number(&known, digest_of(key, size, memo));
}

bool memo_set(enum memo memo, const void *key, size_t size, uint64_t value)
{
    return remember_number(&known, digest_of(key, size, memo), value);
}
