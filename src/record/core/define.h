/* The one lock, and what it guards: the trace, and the memory of what is already in it.
 *
 * Never call the driver, an NVTX tool or the dynamic linker with the lock held. Each has locks of
 * its own, under which it may call us. */
#pragma once

#include "base/index.h"
#include "record/core/state.h"

void record_lock(void);
void record_unlock(void);
/* Whether the calling thread holds it, or is about to. */
bool record_lock_is_ours(void);

static inline void record_unlock_at_exit(const int *unused)
{
    (void)unused;
    record_unlock();
}

/* Holds the lock until the end of the block. */
#define LOCKED() \
    __attribute__((cleanup(record_unlock_at_exit), unused)) const int locked_ = (record_lock(), 0)

/* For each static that the lock guards and that points into the heap. To take the lock for a fork
 * could deadlock with another library's handler, so a child that finds it held zeroes these. */
#define TABLE __attribute__((section("kprof_tables")))

/* For a forked child, before all else. Leaves the lock free. */
void definitions_forget(void);
/* Empties an index in a forked child. Frees nothing: the host's allocator may still be locked. */
void index_forget(struct index *index);

/* These need no lock. A gap may be noted before the trace is open. */
static inline struct trace_header *record_header(void)
{
    return __atomic_load_n(&shared_state.header, __ATOMIC_ACQUIRE);
}

void note_gap(enum trace_gap gap);
void tally(enum trace_tally which, uint64_t count);

static inline size_t record_offset_of(const void *inside)
{
    return (size_t)((const char *)inside - (const char *)record_header());
}

/* The timeline leaves a quarter of the size cap to the counters. */
bool record_has_timeline_room(void);

/* The rest need the lock. Each gives 0 or NULL when the trace takes no more. */
int definitions_open(const char *path, size_t cap);

/* How much of the room outside the timeline is used, from 0 to 1. */
double record_fullness(void);
void *record_body(trace_ref ref);
/* A record with a zeroed body, which is `head` followed by `tail`. */
trace_ref append_parts(enum trace_kind kind, const void *head, size_t head_size, const void *tail,
                       size_t tail_size, size_t size, size_t align);
trace_ref append(enum trace_kind kind, const void *body, size_t size);

trace_ref append_timeline(enum trace_kind kind, const void *head, size_t head_size, size_t size);

/* Appends once for each distinct body. */
trace_ref define(enum trace_kind kind, const void *body, size_t size);
/* The same, but a new record takes one of `limit` from `*spent`, and there is none past that. */
trace_ref define_within(enum trace_kind kind, const void *body, size_t size, uint32_t *spent,
                        uint32_t limit);
/* Only looks. */
trace_ref defined(enum trace_kind kind, const void *body, size_t size);
trace_ref define_string(const char *text, size_t length);
/* 0 for NULL. */
trace_ref define_text(const char *text);
/* For text that we can do without. It gets half of the trace, so that counters keep their room. */
trace_ref define_bulk(const char *text);

/* Notes a gap when out of memory. */
bool remember_number(struct index *index, struct digest key, uint64_t number);

/* Other facts that last as long as the trace. */
enum memo {
    MEMO_CELL = 1000, /* apart from the record kinds, which share the index */
    MEMO_CELLS_OF_SITE,
    MEMO_SHAPE_OF_KERNEL,
    MEMO_SHAPES_OF_KERNEL,
    MEMO_KERNEL_OF_SYMBOL,
    MEMO_LOADS_OF_IMAGE,
    MEMO_STACK,
    MEMO_MODULE_OF_FILE,
    MEMO_SIBLINGS,
    MEMO_RESOURCES_ASKED,
    MEMO_SM_LIMITS_OF_DEVICE,
};

uint64_t memo_get(enum memo memo, const void *key, size_t size);
bool memo_set(enum memo memo, const void *key, size_t size, uint64_t value);

/* Notes an entry point that was handed out with no hook. Needs neither the lock nor a trace. */
void note_unhooked(const char *name, uint32_t version);
