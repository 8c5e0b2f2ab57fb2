/* The census: what any number of traces say, added up. All its text is valid UTF-8. */
#pragma once

#include "base/number.h"
#include "census/load/collective_model.h"
#include "census/load/core_dump.h"
#include "census/load/memory_model.h"
#include "census/load/options.h"
#include "trace/format.h"

/* A field with all its bits set holds no value, whatever its width. */
#define COUNT_UNKNOWN UINT64_MAX

typedef VECTOR(const char *) text_list;

enum ending {
    ENDED_UNKNOWN,
    ENDED_EXIT,
    ENDED_CUT_SHORT,
    ENDED_RUNNING
};

struct process {
    struct trace_process record; /* its refs mean nothing here */
    const char *machine, *command, *program;
    const char *run_command; /* what started its run, if that was another process; or NULL */
    const char *tag;         /* its pid, with a suffix where that is not unique */
    const char *id;    /* the same in every report of it, and different for any other process */
    text_list devices; /* the UUIDs of the GPUs that it launched on */
    char *path;
    size_t position; /* in the census's list */
    enum ending ended;
    unsigned exit_status;
    int world_size;               /* of its job; 0 or -1 if unknown */
    struct stretch life, working; /* the second is from its first launch to its last kernel's end */
    bool was_sampled, has_frameworks, has_framework_hooks;
    uint32_t compilers; /* a bit for each trace_compiler of a framework that it has used */
    uint64_t launches;
    struct core_dump dump;
    struct last_state last;
    VECTOR(struct ledger) ledgers;
};

static inline bool has_ended_well(const struct process *process)
{
    return process->ended == ENDED_EXIT && !process->exit_status;
}

/* Orders a process_list. Processes with no rank come last. */
static inline int lowest_rank_first(const void *left, const void *right)
{
    const struct process *a = *(struct process *const *)left;
    const struct process *b = *(struct process *const *)right;
    return most_first((uint32_t)b->record.rank, (uint32_t)a->record.rank)
               ?: most_first(b->position, a->position);
}

/* One paragraph on some processes that are in the same trouble. */
struct story {
    enum process_state state;
    process_list processes; /* in order of rank; the text has the figures of the first */
    const char *text;
};

struct gpu_time {
    uint64_t count, total_ns, min_ns, max_ns; /* `count` is that of the launches that have a time */
    uint64_t idle_ns; /* of the GPU, in the gaps that these launches ended */
    /* These are 0 unless the time is estimated. Chance errors add up as `variance` does, and the
     * others as `bias_ns` does. */
    uint64_t samples;
    double variance, bias_ns;
};

/* The sums for some memcpys, memsets, allocations, frees or syncs. */
struct amounts {
    uint64_t count, bytes, host_ns;
};

enum work_class {
    WORK_MEMCPYS,
    WORK_MEMSETS,
    WORK_ALLOCATIONS,
    WORK_FREES,
    WORK_SYNCS,
    WORK_CLASSES
};

struct operation {
    enum trace_operation_kind kind;
    struct amounts amounts;
};

/* The memcpys that CUPTI timed, in one direction and with one kind of memory. */
struct gpu_memcpys {
    enum trace_operation_kind direction;
    enum trace_memcpy_memory memory;
    uint64_t count, bytes, gpu_ns;
};

/* The launches of a kernel that a finding may be about. */
struct symptom {
    uint64_t count, gpu_ns;
    uint64_t unused_ns; /* of a small grid: its GPU time, times the share of SMs with no block */
    const char *place;  /* the line or range that made most of them */
    uint64_t at_place;
    size_t pending; /* its position in the reader's `pending_places`, from 1 */
};

struct symptoms {
    struct symptom tiny, small_grid, any;
};

enum {
    FEWEST_STEPS = 10 /* a loop with fewer is not worth a finding */
};

/* A line or range where the CPU waits for the GPU. */
struct sync_site {
    const char *place, *step; /* `step` is the range that is one step of a loop; both may be NULL */
    uint64_t syncs, memcpys;  /* only those that follow a launch */
    uint64_t sync_ns, all_memcpys, memcpy_ns, steps;
};

struct gaps {
    uint64_t count, ns;
};

/* A line or range whose launches of one kernel, in one process, ended idle gaps of the GPU. */
struct idle_site {
    const char *place; /* may be NULL */
    const struct kernel *kernel;
    bool is_in_pytorch;                      /* its Python stack passes through PyTorch */
    struct gaps by_class[TRACE_GAP_CLASSES]; /* see trace_gap_class */
};

/* What one build of a kernel uses, and what an SM of its device can hold. */
struct resources {
    struct trace_resources used;
    struct trace_sm_limits sm; /* all zero when unknown */
};

/* The launches of a kernel with one launch configuration. */
struct config_count {
    struct trace_launch_config config; /* all zero for those that the preload folded into "other" */
    uint64_t launches;
    const struct resources *resources; /* of the largest batch of these launches, or NULL */
    uint64_t largest_batch;
};

struct resource_count {
    const struct resources *resources; /* NULL for launches that were not measured */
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

/* All kernels that have one symbol. */
struct kernel {
    const char *symbol, *origin;
    const char *library; /* NULL when no load of it was seen */
    char *label;         /* unique in the census */
    enum built built;
    const char *fused; /* the operators that a compiler fused into it, or NULL */
    uint64_t launches, from_graphs, captured, cupti_records, autotuning_launches;
    uint64_t out_of_scope; /* launches that --phase or --range left out */
    struct gpu_time gpu;
    struct symptoms by_config, by_time;
    uint64_t variants;        /* distinct images that were launched */
    uint64_t builds, sources; /* distinct images and distinct NVRTC sources that define it */
    VECTOR(struct config_count) configs; /* the most launched first */
    VECTOR(struct rank_launches) by_rank;

    /* Builds of one symbol may differ. The three fields below describe the most launched. */
    VECTOR(struct resource_count) by_resources;
    struct trace_resources resources;
    double occupancy; /* NAN when unknown */
    const char *occupancy_limit;

    const struct variant *main_variant; /* the most launched; `built` and `library` describe it */
    uint64_t main_variant_launches;     /* in its own process */
    struct variant *last_merged;
    size_t position; /* in the census's list */
    bool is_hidden;  /* by --filter */
    bool is_graph;   /* no kernel: it holds the sampled time of whole graph replays */
};

typedef VECTOR(struct kernel *) kernel_list;

/* What compiles, links and loads have in common. */
struct event {
    struct process *process;
    uint64_t at_ns, ns;
    uint64_t repeats, repeats_ns, last_at_ns; /* further calls that are counted with this one */
    const char *phase, *caller;  /* `caller` is the base name of a shared object or the program */
    const char *function, *line; /* the Python code that made it, and the user's line; or NULL */
    const char *author;          /* the package that the code came from, or NULL */
    bool through_framework;      /* a framework such as CuPy made the call for the author */
    int result;
    bool left_out;          /* by a pause, --phase, --range, --last or --since */
    bool is_only_too_early; /* for --last, so its repeats may still count */
    bool late;
    bool has_unknown_code; /* torch.compile and XLA do not show theirs, so it has no launches */
    uint64_t launches;
    kernel_list kernels;
};

static inline uint64_t event_count(const struct event *event)
{
    uint64_t count = event->repeats;
    add_to(&count, 1);
    return count;
}

static inline uint64_t event_total_ns(const struct event *event)
{
    uint64_t ns = event->ns;
    add_to(&ns, event->repeats_ns);
    return ns;
}

struct build_part {
    enum trace_part_role role;
    const char *name;
    const char *text; /* a source or header keeps its own bytes, and needs `keep_sources` */
    struct trace_image image;
    struct build *maker; /* the build that made an input of a link */
};

/* A compile or a link. */
struct build {
    struct event event;
    enum trace_compiler compiler;
    const char *program, *log;
    struct digest source, request;
    VECTOR(struct build_part) parts;
    size_t entries; /* the kernels that the trace lists for it */
    bool mentions_kernels, from_nvrtc, made_lto, made_tile_ir, repeat;
    bool unused, kernelless; /* nothing of it ran: it has kernels, or it has none */

    /* These are for a framework's compiler. See trace_framework_compile. */
    const char *reason, *definition;
    enum trace_cache_result cache;
    uint64_t tracing_ns;
    bool is_autotuning;
    bool is_nested; /* its time is also that of a torch.compile around it */
};

static inline bool is_framework_compile(const struct build *build)
{
    return trace_is_framework_compiler(build->compiler);
}

static inline bool is_link(const struct build *build)
{
    return build->compiler != TRACE_NVRTC && !is_framework_compile(build);
}

static inline bool is_recompile(const struct build *build)
{
    return build->reason && !build->event.result;
}

/* A load of a module or library into the driver. */
struct load {
    struct event event;                   /* its kernels are those that were launched */
    const char *function, *holder, *file; /* `holder` is the object that contains the image */
    const char *package; /* set if the holder, or else the caller, is a Python extension module */
    struct trace_image image;
    struct build *maker;
    enum built built;
    const char *library;
    const char *unseen_compiler; /* "Triton" or "XLA", if we did not see its compiles; or NULL */
    bool is_from_seen_compiler;  /* from one of those two, under --frameworks */
    const struct kernel *first_launched;
    struct load *merged_into; /* with `merge_loads`, the first load that is equal to it */
};

/* A kernel from one load. */
struct variant {
    struct kernel *kernel;
    struct load *load; /* NULL when not seen */
    uint64_t launches;
    struct gpu_time gpu;
    const struct resources *resources; /* on the first device that it ran on, or NULL */
    const struct group *last_group;    /* a group that is known to count its kernel already */
};

struct failed_launch {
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
    text_list machines, devices;
    uint64_t launches;
    /* These compare each kernel's launches with their median over the ranks. */
    uint64_t more, fewer, differing_kernels;
    struct rank_difference {
        const struct kernel *kernel; /* NULL after the last one */
        uint64_t launches, usual;
    } largest[RANK_DIFFERENCES];
};

struct totals {
    uint64_t launches, from_graphs, graph_launches, captured, failed_launches, kernels;
    uint64_t compiles, failed_compiles, compile_ns, links, link_ns;
    uint64_t loads, failed_loads, load_ns, ptx_loads, ptx_load_ns, unloads;
    uint64_t framework_compiles, framework_compile_ns, autotuning_launches;
    uint64_t unbalanced_pops;
    uint64_t call_ns;    /* of the program's own calls into wrapped libraries */
    uint64_t late_loads; /* ignores --since; COUNT_UNKNOWN if a saved report does not say */
    uint64_t runs;       /* 0 if a saved report does not say */
};

/* NVRTC's compiles and those of the frameworks. */
static inline uint64_t all_compiles(const struct totals *totals)
{
    uint64_t count = totals->compiles;
    add_to(&count, totals->framework_compiles);
    return count;
}

/* Each is COUNT_UNKNOWN if it was not measured. */
struct wall_time {
    uint64_t run_ns;           /* in which a process was alive */
    uint64_t wall_ns;          /* from the first launch to the end of the last kernel */
    uint64_t busy_ns, idle_ns; /* the parts of `wall_ns`, as a mean over the GPUs */
    size_t gpus;
};

struct interval_kernel {
    const struct kernel *kernel;
    uint64_t launches, gpu_ns;
};

/* What all processes did in one part of the run. */
struct interval {
    struct stretch time;
    uint64_t launches, graph_launches, gpu_ns, compiles, compile_ns;
    struct amounts work[WORK_CLASSES];
    uint64_t memory_change;                 /* of device memory; a fall wraps around */
    uint64_t live_bytes;                    /* at its end; COUNT_UNKNOWN if that was not recorded */
    VECTOR(struct interval_kernel) kernels; /* by GPU time, and then by launches */
};

typedef VECTOR(struct interval *) interval_list;

/* What the traces say that they lack. The notes are made from it. */
struct missing {
    uint32_t gaps, graph_flags;
    uint64_t lost_launches, lost_events, overwritten_events, lost_calls;
    uint64_t paused_launches;            /* after the first one that was counted */
    uint64_t unfinished, untied;         /* CUPTI records with no end, and with no known context */
    uint64_t cupti_extra, cupti_missing; /* records with no launch, and launches with no record */
};

struct finding {
    const char *kind;
    char *evidence, *place, *advice; /* `place` may be NULL */
    uint64_t ns;                     /* the time at stake; COUNT_UNKNOWN for memory */
    bool is_measured;                /* if not, `ns` is a rough figure from counts and CPU times */
    double share;                    /* of the run; NAN if the run's length is unknown */
};

typedef VECTOR(struct finding) finding_list;
typedef VECTOR(struct group *) group_list;

struct census {
    struct census_options options;
    struct totals totals;
    struct missing missing;
    bool exact, late_is_defined;
    bool has_frameworks;      /* a process ran under --frameworks */
    bool has_framework_hooks; /* and they started in it, so its compiles were seen */
    bool scope_is_empty;      /* nothing happened in the phase or range that was asked for */
    bool several_traces;      /* the key of a stream or thread then names its process */
    const char *since;        /* the saved report that was subtracted, or NULL */
    struct {
        bool operations, group_figures; /* the second is all but their launches */
    } unsaved;                          /* what the saved report that this came from lacks */
    uint64_t started_ns;
    text_list notes;
    VECTOR(struct process *) processes;
    kernel_list kernels;           /* launched or not, in the order that was asked for */
    VECTOR(struct build *) builds; /* in order of time */
    VECTOR(struct load *) loads;   /* in order of time */
    VECTOR(struct variant *) variants;
    VECTOR(struct failed_launch) failed_launches;
    VECTOR(struct failed_launch) faults; /* launches that ran, and failed on the GPU */
    VECTOR(struct library_call) calls;
    text_list call_libraries;    /* those whose calls were recorded */
    VECTOR(struct rank *) ranks; /* in order; needs `keep_ranks` */
    group_list groups, marks;    /* each before its children */
    VECTOR(struct fact *) facts; /* needs `keep_facts` */
    group_list fact_keys;        /* the groups that the facts refer to */

    interval_list intervals; /* in order, with no gaps; needs `keep_history` */

    struct wall_time time;
    struct gpu_time gpu;
    VECTOR(struct idle_site) idle_sites;
    struct operation operations[TRACE_OPERATION_KINDS];
    struct amounts work[WORK_CLASSES];
    struct gpu_memcpys gpu_memcpys[(TRACE_MEMCPY_TO_PEER + 1) * TRACE_MEMORY_KINDS];
    bool has_gpu_memcpys; /* they were measured */
    VECTOR(struct sync_site) sync_sites;
    struct collectives collectives;
    struct memory_totals memory;
    VECTOR(struct device_memory) device_memory;
    VECTOR(struct story) stories; /* the most urgent first */
    process_list lagging;         /* those that others wait for in a collective */
    unsigned sm_count;            /* of the device that had the last small grid */

    struct index texts; /* owns the census's texts; equal ones have one address */
    struct scratch *scratch;
};

void census_init(struct census *census, const struct census_options *options);
void census_free(struct census *census);

/* Adds a note, unless the census has it already. */
__attribute__((format(printf, 2, 3))) void census_note(struct census *census, const char *format,
                                                       ...);
/* Adds notes on the processes of that run that left a marker in the folder, and no trace. */
void census_note_missing(struct census *census, const char *folder, uint64_t run_id);
/* Finds or adds the kernel. `symbol` must be from the census's `texts`. */
struct kernel *census_kernel(struct census *census, const char *symbol);

/* Whether --filter lets a kernel through. NULL passes only when there is no filter. */
static inline bool census_shows(const struct census *census, const struct kernel *kernel)
{
    return kernel ? !kernel->is_hidden : !census->options.filter;
}

/* Whether the event counts, and --filter fits one of its kernels or `name`, which may be NULL. */
bool event_is_shown(const struct census *census, const struct event *event, const char *name);
uint64_t event_since_start(const struct census *census, const struct event *event);

/* The whole demangled name, malloc'd. */
char *kernel_full_name(const struct kernel *kernel);

void gpu_time_merge(struct gpu_time *sum, const struct gpu_time *more);
/* The true time is within this of the estimate, 19 times in 20. It is 0 for CUPTI's times. */
uint64_t gpu_time_error(const struct gpu_time *time);
/* "cupti", "sampled" or NULL. A census with both kinds of time is "sampled". */
const char *gpu_time_source(const struct census *census);
/* Whether any process has this ending. */
bool census_has_ending(const struct census *census, enum ending ending);
/* Whether --sample or --gpu-time was on, so that neither is worth advising. */
bool census_tried_timing(const struct census *census);
void amounts_merge(struct amounts *sum, const struct amounts *more);

static inline const struct load *main_load(const struct kernel *kernel)
{
    return kernel->main_variant ? kernel->main_variant->load : NULL;
}
