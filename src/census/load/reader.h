/* The state of reading one trace, and helpers that look up its records. */
#pragma once

#include "census/load/intervals.h"
#include "census/load/model.h"
#include "census/load/scratch.h"

enum {
    DEEPEST_CONTEXT = 2048 /* more than the preload can record */
};

/* The reader's work is counted in steps. One step is a look at a record, or at 16 bytes of text. */
enum {
    BYTES_PER_STEP = 16,
    LOOKUP_STEPS = 16
};

/* Launches of one kernel, their GPU time, or some operations, all from one cell of a trace. */
struct activity {
    struct variant *variant; /* NULL for an operation */
    const struct trace_cell *cell;
    trace_ref config;
    uint64_t launches;
    bool from_graph;
    trace_ref capture; /* the context in which a graph's kernel was captured */
    struct gpu_time gpu;
    enum trace_operation_kind operation;
    struct amounts amounts;
};

struct reader;

/* Is told what the reader finds. Grouping happens here, so that no list of activities is kept. */
struct listener {
    void (*on_activity)(struct reader *reader, const struct activity *activity);
    /* The cell counts how often a range was entered, a mark was set or a function was called. */
    void (*on_instances)(struct reader *reader, const struct trace_cell *cell);
    uint64_t steps_per_activity;
    bool wants_stacks;     /* a cell's sampled time is split among the stacks of its samples */
    bool expands_contexts; /* it, or --phase or --range, looks at the ranges and frames of each */
};

typedef VECTOR(struct level) level_list;

/* What has been worked out about one record. */
struct memo {
    void *made; /* its text, variant, load, build or places */
    union {
        const char *raw_text;
        struct kernel *kernel; /* of a TRACE_KERNEL */
        double mean_ns;        /* of a cell's samples */
        uint64_t launches;     /* of a context: its own, and later those beneath it too */
    };
    union {
        uint64_t instances; /* or some other count */
        double spread;      /* between a cell's launches in the whole run; NAN with one sample */
    };
    const char *name;        /* of a range, mark or phase, after folding */
    unsigned enclosing_work; /* of a frame or context; see frameworks.h */
};

struct pending_place {
    struct symptom *symptom;
    const struct kernel *kernel;
    trace_ref context, capture;
};

struct reader {
    struct census *census;
    struct listener *listener;
    struct trace trace;
    struct process *process;
    const char *program_path;
    struct trace_clock clock;
    struct trace_intervals history;
    struct memo *memos;
    struct index cells; /* by their own refs; filled on first use */
    bool has_cells, preload_folded_names;
    struct index scopes, devices, resources, time_of_device, last_launch_of_thread;
    uint64_t watched_launches; /* those that sampling or CUPTI was on for */
    size_t next_kernel;
    /* Most loads have the caller of the load before them. `ref` is 0 until one is known. */
    struct {
        trace_ref ref;
        int kind;
        const char *author;
    } last_caller;
    level_list levels;
    VECTOR(struct pending_place) pending_places;
    size_t first_build, first_load, first_variant; /* where this trace's start in the census */
    uint64_t steps, most_steps, text_bytes;
    bool dangling; /* a ref pointed to no record of the right kind */
};

/* Returns NULL, or why the file cannot be read. */
const char *reader_open(struct reader *reader, const char *path);
void reader_close(struct reader *reader);

/* Counts work. Returns false once the trace has caused too much; the caller then skips its work. */
static inline bool reader_spend(struct reader *reader, uint64_t steps)
{
    add_to(&reader->steps, steps);
    return reader->steps <= reader->most_steps;
}

/* How many bytes of text or of groups may be made from `bytes` of traces. */
static inline uint64_t expansion_allowed(uint64_t bytes)
{
    return (64 << 20) + 256 * bytes;
}

/* Counts a text that a report will print once more. NULL is allowed. */
void reader_spend_text(struct reader *reader, const char *text);

/* A number that is kept for `key` in `list`: usually its position, from 1. A new one is 0. */
static inline uint64_t *position_of(struct census *census, const void *list, const void *key,
                                    size_t size)
{
    return &SLOT(&census->scratch->positions, digest_of(key, size, (uintptr_t)list))->number;
}

/* Returns the item of `vector` that was added under `key`, or else a new one that is all zero. */
#define FIND_OR_APPEND(census, vector, key)         \
    ITEM_FOR(vector, &(census)->scratch->positions, \
             digest_of(&(key), sizeof(__typeof__(key)), (uintptr_t)(vector)))

/* Appends `text` unless the list has it. It must be from the census's `texts`. */
static inline void add_once(struct census *census, text_list *list, const char *text)
{
    const void *member[] = {list, text};
    if (set_add(&census->scratch->seen, member, sizeof member))
        *APPEND(list) = text;
}

static inline struct memo *memo_of(const struct reader *reader, const void *body)
{
    return &reader->memos[trace_position(body)];
}

/* NULL when `ref` is of another kind, or nothing was made of it. */
static inline void *reader_made(const struct reader *reader, trace_ref ref, enum trace_kind kind)
{
    const void *body = trace_body(&reader->trace, ref, kind);
    return body ? memo_of(reader, body)->made : NULL;
}

/* Each of these returns NULL when `ref` is not such a record. */
const char *reader_text(struct reader *reader, trace_ref ref);
struct kernel *reader_kernel(struct reader *reader, trace_ref symbol);
/* This makes no variant, so it can be used before the loads are read. */
struct kernel *reader_kernel_at(struct reader *reader, trace_ref kernel);
struct variant *reader_variant(struct reader *reader, trace_ref kernel);
const struct trace_cell *reader_cell(struct reader *reader, trace_ref ref);
const struct trace_context *reader_phase(const struct reader *reader, trace_ref context);

/* The text at `ref`, or "(unnamed)". */
const char *reader_name(struct reader *reader, trace_ref ref);
/* The UUID of the process's device with that number, or NULL. */
const char *reader_device(const struct reader *reader, int32_t number);
uint64_t reader_ns(const struct reader *reader, double ticks);
/* The time of a tick count, since the Unix epoch; 0 for 0. */
uint64_t reader_time(const struct reader *reader, uint64_t ticks);
