/* The merged content of any number of traces. All its text is valid UTF-8. */
#pragma once

#include "base/text.h"
#include "trace/format.h"

/* X(id, word) */
#define GROUP_KEYS(X)       \
    X(ORIGIN, "origin")     \
    X(BUILT, "built")       \
    X(LIBRARY, "library")   \
    X(RANGE, "range")       \
    X(FUNCTION, "function") \
    X(LINE, "line")         \
    X(STACK, "stack")       \
    X(CALL, "call")         \
    X(SHAPE, "shape")       \
    X(STREAM, "stream")     \
    X(THREAD, "thread")     \
    X(DEVICE, "device")     \
    X(PROCESS, "process")   \
    X(RANK, "rank")         \
    X(PHASE, "phase")

enum group_key {
    BY_NOTHING,
#define X(id, word) BY_##id,
    GROUP_KEYS(X)
#undef X
    BY_KEYS
};

enum kernel_order {
    BY_USUAL_ORDER, /* time where it was measured, else launches */
    BY_LAUNCHES,
    BY_LABEL,
    BY_ORIGIN_THEN_LAUNCHES,
    BY_GPU_TIME,
    BY_HOST_TIME,
};

/* For a kernel's `variants` and a group's `kernels`, which --since cannot always tell. */
#define COUNT_UNKNOWN UINT64_MAX

struct origin_rule {
    const char *pattern, *origin;
};

struct census_options {
    enum group_key by;
    enum kernel_order order;
    const char *filter;
    const char *phase, *range; /* globs; what happened outside them is left out of everything */
    VECTOR(struct origin_rule) origin_rules;
    VECTOR(const char *) own_packages;
    bool has_late_after;
    uint64_t late_after_ns; /* since the first process started */
    bool keep_sources, keep_facts;
    bool pool_facts;     /* they then have no process, and only a range, stack, line and call */
    bool keep_callers;   /* of compiles and loads, which may mean reading debug information */
    bool merge_loads;    /* `loads` and `variants` then list each distinct one once: no ledger */
    bool several_traces; /* streams and threads then need their process in their keys */
};

enum ending {
    ENDED_UNKNOWN,
    ENDED_EXIT,
    ENDED_CUT_SHORT,
    ENDED_RUNNING
};

typedef VECTOR(const char *) text_list;

struct process {
    struct trace_process facts; /* its refs mean nothing here */
    const char *host, *command, *program;
    const char *tag;   /* its pid, and more where that is not unique */
    const char *id;    /* the same in every report of it, and for no other process */
    text_list devices; /* the UUIDs of those that it launched on */
    char *path;
    enum ending ended;
    unsigned exit_status;
    bool has_gpu_times;
    uint64_t launches;
};

struct gpu_time {
    uint64_t count, total_ns, min_ns, max_ns;
};

/* Of copies, memsets, allocations, frees or waits. */
struct amounts {
    uint64_t count, bytes, host_ns;
};

enum work_class {
    WORK_COPIES,
    WORK_MEMSETS,
    WORK_ALLOCATIONS,
    WORK_FREES,
    WORK_WAITS,
    WORK_CLASSES
};

/* Launches that a finding may be about, and the place of the most. */
struct symptom {
    uint64_t count, gpu_ns, at_place;
    const char *place;
    size_t pending; /* while its place is yet to be worked out */
};

struct symptoms {
    struct symptom tiny, narrow;
};

struct wait_site {
    const char *place, *step; /* either may be NULL */
    uint64_t waits, copies;   /* only those with a launch since the last */
    uint64_t wait_ns, all_copies, copy_ns, steps;
};

struct shape_count {
    struct trace_shape shape; /* all zero for the folded rest */
    uint64_t launches;
};

enum built {
    BUILT_PRECOMPILED,
    BUILT_NVRTC,
    BUILT_LOADED
};

struct rank_launches {
    struct rank *rank;
    uint64_t launches;
};

struct kernel {
    const char *symbol, *origin;
    const char *library; /* NULL when no load of it was seen */
    char *label;         /* unique in the census */
    enum built built;
    uint64_t launches, from_graphs, captured, cupti_records;
    uint64_t out_of_scope; /* launches that --phase or --range left out */
    struct gpu_time gpu;
    struct symptoms by_shape, by_time;
    size_t variants;        /* distinct images that were launched */
    size_t builds, sources; /* distinct images and distinct NVRTC sources that define it */
    VECTOR(struct shape_count) shapes; /* most launched first */
    VECTOR(struct rank_launches) by_rank;
    enum {
        MATCH_UNTRIED,
        MATCH_YES,
        MATCH_NO
    } match;
    const struct variant *leader; /* the most launched, which `built` and `library` describe */
    uint64_t leader_launches;     /* in its own process */
    struct variant *last_merged;
    size_t number; /* in the order met */
};

typedef VECTOR(struct kernel *) kernel_list;

struct event {
    struct process *process;
    uint64_t at_ns, ns;
    const char *phase, *caller;  /* `caller` is the base name of a shared object or the program */
    const char *function, *line; /* the Python code that made it, and the user's line; or NULL */
    int result;
    bool left_out; /* by a pause, --phase or --range */
    bool late;
    uint64_t launches;
    kernel_list kernels;
};

struct build_part {
    enum trace_part_role role;
    const char *name;
    const char *text; /* a source or header is in its own bytes, and only with `keep_sources` */
    struct trace_image image;
    struct build *maker; /* of a link's input */
};

/* A compile or a link. */
struct build {
    struct event event;
    enum trace_compiler compiler;
    const char *program, *log;
    struct digest source, request;
    VECTOR(struct build_part) parts;
    bool mentions_kernels, from_nvrtc, made_lto, repeat;
    bool unused, kernelless; /* nothing of it ran, with kernels in it or with none */
};

struct load {
    struct event event; /* its kernels are those that were launched */
    const char *function, *holder, *file;
    const char *package; /* where the holder, or else the caller, is a Python extension module */
    struct trace_image image;
    struct build *maker;
    enum built built;
    const char *library, *unseen_compiler;
    const struct kernel *first_launched;
    struct load *twin; /* the load that stands for it, or NULL if it stands for itself alone */
};

/* A kernel as one load brought it. */
struct variant {
    struct kernel *kernel;
    struct load *load; /* NULL when not seen */
    uint64_t launches;
    struct gpu_time gpu;
    const struct group *last_group; /* where its kernel is known to be counted */
};

/* What one of the loads behind a merged variant launched. */
struct share {
    const struct variant *variant;
    uint64_t loaded_at_ns, launches;
};

struct refusal {
    struct kernel *kernel; /* NULL for a graph or a bad handle */
    int code;
    uint32_t flags;
    uint64_t count;
};

struct call_failure {
    const char *status;
    uint64_t count;
};

struct call_counts {
    uint64_t count, failed, host_ns, launches; /* time and launches include those of inner calls */
    VECTOR(struct call_failure) failures;
};

/* One function of a wrapped library. */
struct library_call {
    const char *name, *library;
    struct call_counts own, nested; /* called by the program, and from inside another call */
};

enum {
    RANK_DIFFERENCES = 3
};

struct rank {
    int number;
    size_t position;
    text_list hosts, devices;
    uint64_t launches;
    /* Against each kernel's median over the ranks. */
    uint64_t more, fewer, differing_kernels;
    struct rank_difference {
        const struct kernel *kernel; /* NULL past the last */
        uint64_t launches, usual;
    } largest[RANK_DIFFERENCES];
};

struct group {
    struct group *parent; /* ranges, stacks and calls are trees */
    const char *name, *domain;
    size_t depth, children, key_size;
    uint64_t launches, total; /* without and with its children's */
    uint64_t kernels, instances, inferred;
    struct gpu_time gpu, total_gpu;
    struct amounts work[WORK_CLASSES];
    uint64_t total_copies, total_waits, total_host_ns;
    bool is_placeholder; /* for what has no range, stack or phase */
    bool is_machinery;   /* a frame of a runtime or framework */
};

typedef VECTOR(struct group *) group_list;

/* What a kernel, or with none an operation, did in one set of circumstances. */
struct fact {
    const struct process *process;
    const struct kernel *kernel;
    const struct group *keys[BY_KEYS]; /* of the circumstances; NULL for the kernel's own traits */
    uint64_t operation;
    uint64_t launches, from_graphs;
    struct gpu_time gpu;
    struct amounts amounts;
};

struct totals {
    uint64_t launches, from_graphs, graph_launches, captured, refused, kernels, unbalanced_pops;
    uint64_t compiles, failed_compiles, compile_ns, links, link_ns;
    uint64_t loads, failed_loads, load_ns, ptx_loads, ptx_load_ns, unloads;
    uint64_t runs; /* 0 where a saved report does not say */
};

struct census {
    struct census_options options;
    struct totals totals;
    bool exact, late_is_defined;
    bool scope_is_empty; /* nothing was in the phase or range asked for */
    const char *since;   /* the saved report that was subtracted, or NULL */
    uint64_t started_ns;
    text_list notes;
    VECTOR(struct process *) processes;
    kernel_list kernels;           /* every name met, launched or not, in the order asked for */
    VECTOR(struct build *) builds; /* in order of time, as the loads */
    VECTOR(struct load *) loads;
    VECTOR(struct variant *) variants;
    VECTOR(struct refusal) refusals;
    VECTOR(struct library_call) calls;
    text_list call_libraries;    /* those whose calls were recorded */
    VECTOR(struct rank *) ranks; /* in order; with --by rank or `keep_facts` */
    group_list groups, marks;    /* each before its children; a mark is a leaf with instances */

    struct gpu_time gpu;
    uint64_t cupti_extra, cupti_missing; /* records with no launch, and launches with no record */
    struct amounts operations[TRACE_OPERATION_KINDS];
    VECTOR(struct wait_site) wait_sites;
    unsigned multiprocessors;
    VECTOR(struct fact *) facts; /* with `keep_facts` */

    /* Working state. */
    group_list fact_keys;
    struct index texts, raw_texts, kernel_of_symbol, positions, seen, places, objects;
    struct index children, twins;
    VECTOR(struct share) shares;
    uint32_t gaps, graph_flags;
    uint64_t lost_launches, lost_events, lost_calls, unfinished, untied;
    uint64_t bytes_read, group_bytes;
    bool scope_is_unsure, groups_were_folded;
};

void census_init(struct census *census, const struct census_options *options);
/* NULL on success; else why the file was refused. */
const char *census_add_trace(struct census *census, const char *path);
/* After the last trace. */
void census_finish(struct census *census);
/* Again, after counts have changed. */
void census_sort(struct census *census);
void census_free(struct census *census);

/* Adds a note once. */
__attribute__((format(printf, 2, 3))) void census_note(struct census *census, const char *format,
                                                       ...);

/* Whether the filter lets it through. What has no kernel passes only when there is no filter. */
bool census_shows(const struct census *census, struct kernel *kernel);
/* By its kernels or its `name`, which may be NULL. Never one that is left out. */
bool event_is_shown(const struct census *census, const struct event *event, const char *name);

/* Malloc'd. */
char *kernel_full_name(const struct kernel *kernel);

/* Malloc'd: the names from its root down. */
char *group_key(const struct group *group, enum group_key by);

/* Finds it, or adds it to `list`. Past a limit on their memory, new groups are one root "other". */
struct group *group_child(struct census *census, group_list *list, struct group *parent,
                          const char *name);

/* Sums from a damaged trace must still fit JSON's integers. */
static inline void add_to(uint64_t *sum, uint64_t amount)
{
    if (__builtin_add_overflow(*sum, amount, sum) || *sum > INT64_MAX)
        *sum = INT64_MAX;
}

void amounts_merge(struct amounts *sum, const struct amounts *more);
uint64_t event_since_start(const struct census *census, const struct event *event);

const char *operation_name(enum trace_operation_kind kind);
const char *operation_detail(enum trace_operation_kind kind);
enum work_class operation_class(enum trace_operation_kind kind);
const char *work_class_name(enum work_class class);

static inline bool work_has_bytes(enum work_class class)
{
    return class != WORK_FREES && class != WORK_WAITS;
}

const char *built_name(enum built built);
const char *ending_name(enum ending ending);
/* Malloc'd, as "4x2 / 256"; "other" for the folded rest. */
char *shape_text(const struct trace_shape *shape);
/* Malloc'd. */
char *error_name(int code, bool of_runtime);
const char *refusal_label(const struct refusal *refusal);
const char *compiler_name(enum trace_compiler compiler);
/* NULL when unknown. */
const char *image_format_name(enum trace_image_format format);

/* Both take NULL for a load that was not seen. */
enum built load_built(const struct load *load);
const char *load_library(const struct load *load);
/* "Triton" or "XLA" for their code, whose compile we cannot see; else NULL. */
const char *load_unseen_compiler(const struct load *load);
