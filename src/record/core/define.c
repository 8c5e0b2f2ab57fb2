#include "record/core/define.h"

#include "record/core/caller_state.h"
#include "record/core/process.h"
#include "record/core/state.h"
#include "trace/writer.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

enum {
    UNHOOKED_MAX = 8
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct trace_writer writer;
static size_t timeline_bytes, timeline_limit;
TABLE static struct index known;

/* These outlive a fork, and may come before the trace does. */
static uint32_t early_gaps;
static struct {
    char name[60];
    uint32_t version;
} unhooked[UNHOOKED_MAX];
static size_t unhooked_count;

/* A signal handler that calls exit brings CUDA's own clean-up to our hooks, perhaps on top of a
 * frame that holds the lock and will never go on. */
static THREAD_LOCAL uint32_t lock_depth;

bool record_lock_is_ours(void)
{
    return lock_depth;
}

void record_lock(void)
{
    if (lock_depth++)
        return;
    /* Another library's fork handler may call us in the child before our own handler has run. */
    process_notice_fork();
    /* guard: take-the-lock */
    pthread_mutex_lock(&lock);
}

void record_unlock(void)
{
    if (lock_depth == 1)
        pthread_mutex_unlock(&lock);
    lock_depth--;
}

void note_gap(enum trace_gap gap)
{
    struct trace_header *header = record_header();
    __atomic_fetch_or(header ? &header->gaps : &early_gaps, gap, __ATOMIC_RELAXED);
}

void tally(enum trace_tally which, uint64_t count)
{
    __atomic_fetch_add(&record_header()->tallies[which], count, __ATOMIC_RELAXED);
}

static void define_unhooked(void)
{
    for (size_t i = 0; writer.header && i < unhooked_count; i++) {
        struct trace_unhooked entry = {define_text(unhooked[i].name), unhooked[i].version};
        note_gap(TRACE_GAP_UNHOOKED);
        define(TRACE_UNHOOKED, &entry, sizeof entry);
    }
}

void note_unhooked(const char *name, uint32_t version)
{
    KEEP_CALLER_STATE();
    LOCKED();
    for (size_t i = 0; i < unhooked_count; i++)
        if (strcmp(unhooked[i].name, name) == 0)
            return;
    if (unhooked_count < UNHOOKED_MAX) {
        snprintf(unhooked[unhooked_count].name, sizeof unhooked->name, "%s", name);
        unhooked[unhooked_count++].version = version;
        define_unhooked();
    }
}

int definitions_open(const char *path, size_t cap)
{
    int error = trace_writer_open(&writer, path, cap);
    if (!error) {
        __atomic_store_n(&shared_state.header, writer.header, __ATOMIC_RELEASE);
        struct rlimit limit;
        bool is_limited = getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < writer.cap;
        timeline_limit = (is_limited ? limit.rlim_cur : writer.cap) / 4 * 3;
        note_gap(LOAD(early_gaps));
        define_unhooked();
    }
    return error;
}

/* Links the block to a list by its first word, where a leak checker finds it. */
static void leave_behind(void *block)
{
    static void *last;
    if (block) {
        memcpy(block, &last, sizeof last);
        last = block;
    }
}

void index_forget(struct index *index)
{
    leave_behind(index->slots);
    *index = (struct index){0};
}

void definitions_forget(void)
{
    extern HIDDEN char __start_kprof_tables[], __stop_kprof_tables[];
    if (pthread_mutex_trylock(&lock) != 0) {
        memset(__start_kprof_tables, 0,
               (uintptr_t)__stop_kprof_tables - (uintptr_t)__start_kprof_tables);
    } else {
        leave_behind(writer.path);
    }
    writer.path = NULL;
    /* guard: child-frees-lock */
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    shared_state.header = NULL;
    trace_writer_abandon(&writer);
    timeline_bytes = 0;
    index_forget(&known);
}

double record_fullness(void)
{
    return writer.error ? 1
                        : (double)(writer.header->used - timeline_bytes) /
                              (double)(writer.cap - timeline_bytes);
}

void *record_body(trace_ref ref)
{
    return trace_writer_body(&writer, ref);
}

trace_ref append_parts(enum trace_kind kind, const void *head, size_t head_size, const void *tail,
                       size_t tail_size, size_t size, size_t align)
{
    int earlier_error = writer.error;
    char *body = trace_begin(&writer, kind, size, align);
    if (!body) {
        if (/* guard: one-message */ writer.error != earlier_error &&
            writer.error != TRACE_ERROR_CAP)
            message("cannot extend %s: %s; only kernels already seen are counted from here on",
                    writer.path, strerror(writer.error));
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
    return !LOAD(writer.error) && LOAD(record_header()->used) < timeline_limit;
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
