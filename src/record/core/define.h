/* Appends records to the trace, and remembers them so that equal ones are written only once. */
#pragma once

#include "base/index.h"
#include "record/core/lock.h"
#include "record/core/state.h"

/* Unlocks the lock in a forked child, and drops the parent's trace. */
void record_after_fork(void);
/* Empties an index in a forked child. It frees nothing, since malloc may still be locked. */
void index_forget(struct index *index);

/* These need no lock. */
static inline struct trace_header *record_header(void)
{
    return LOAD_ACQUIRE(shared_state.header);
}

/* Notes that the trace lacks something. This also works before the trace is open. */
void note_gap(enum trace_gap gap);
/* Adds to one of the counters in the trace's header. */
void tally(enum trace_tally which, uint64_t count);

static inline size_t record_offset_of(const void *inside)
{
    return (size_t)((const char *)inside - (const char *)record_header());
}

ALWAYS_INLINE void *record_body(trace_ref ref)
{
    return (char *)LOAD(shared_state.header) + (size_t)ref * TRACE_ALIGN +
           sizeof(struct trace_record);
}

/* The timeline leaves a quarter of the size cap to the counters. */
bool record_has_timeline_room(void);

/* The rest need the lock. Those that append give 0 when the trace is full. */

/* Creates the trace file. Returns 0 or an errno. */
int record_open(const char *path, size_t cap);

/* Whether this thread found the trace unable to grow for now, since it last asked. */
bool record_was_refused(void);
/* Makes the next append try to grow the trace, however many attempts have failed. */
void record_retry_soon(void);

/* How much of the room outside the timeline is used, from 0 to 1. */
double record_fullness(void);
/* Appends a record of `size` bytes: `head`, then `tail`, then zeros. */
trace_ref append_parts(enum trace_kind kind, const void *head, size_t head_size, const void *tail,
                       size_t tail_size, size_t size, size_t align);
trace_ref append(enum trace_kind kind, const void *body, size_t size);
trace_ref append_timeline(enum trace_kind kind, const void *head, size_t head_size, size_t size);

/* Gives the record with this body, and appends it if it is new. */
trace_ref define(enum trace_kind kind, const void *body, size_t size);
/* The same, but it counts new records in `*spent`, and makes none once that reaches `limit`. */
trace_ref define_within(enum trace_kind kind, const void *body, size_t size, uint32_t *spent,
                        uint32_t limit);
/* Finds an equal record, and never appends one. */
trace_ref defined(enum trace_kind kind, const void *body, size_t size);
trace_ref define_string(const char *text, size_t length);
/* Gives 0 for NULL. */
trace_ref define_text(const char *text);
/* For optional text. It is dropped once the trace is half full, to keep room for counters. */
trace_ref define_bulk(const char *text);

/* Both set a key of an index. When out of memory, they note a gap and return false. */
bool remember_number(struct index *index, struct digest key, uint64_t number);
bool remember_pointer(struct index *index, struct digest key, void *pointer);

/* A memo is a number that is remembered under a key for as long as the trace is open. */
enum memo {
    MEMO_CELL = 1000, /* above the record kinds, which share the index */
    MEMO_CELLS_OF_SITE,
    MEMO_CONFIG_OF_KERNEL,
    MEMO_CONFIGS_OF_KERNEL,
    MEMO_KERNEL_OF_SYMBOL,
    MEMO_HISTORY_OF_CODE,
    MEMO_REPEATS,
    MEMO_OUTPUT_OF_COMPILE,
    MEMO_FRAME,
    MEMO_FRAMES_OF_FILE,
    MEMO_FRAME_BUDGET,
    MEMO_CONTEXT_FAULTED,
    MEMO_MODULE_OF_FILE,
    MEMO_RESOURCES_ASKED,
    MEMO_SAMPLED_CELL,
    MEMO_LAST_SAMPLE,
    MEMO_SM_LIMITS_OF_DEVICE,
    MEMO_SYNCED,
    MEMO_LEDGER,
    MEMO_HOLDER,
    MEMO_PRIMARY,
};

uint64_t memo_get(enum memo memo, const void *key, size_t size);
bool memo_set(enum memo memo, const void *key, size_t size, uint64_t value);
