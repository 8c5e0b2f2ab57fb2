/* Defines the layout of a trace file: a header, then records. Old traces must stay readable, so
 * existing numbers and fields never change. See docs/reference/trace-format.md. */
#pragma once

#include "base/index.h"

#include <stddef.h>
#include <stdint.h>

#define TRACE_MAGIC "KPROF\r\n\x1a"
#define TRACE_VERSION 1
#define TRACE_SUFFIX ".kprof"
#define TRACE_ALIGN 8
#define TRACE_MAX_MB 16384
/* Written after the last record, so that trimming a file's trailing zeros cannot cut a record. */
#define TRACE_END_MARK UINT64_MAX

/* Refers to a record by its offset, in units of TRACE_ALIGN. 0 means none. Where the trace had no
 * room for a detail, 0 is reported as "other". */
typedef uint32_t trace_ref;

/* Each bit is a reason why the trace lacks some data. */
enum trace_gap {
    TRACE_GAP_SIZE_CAP = 1 << 0,
    TRACE_GAP_WRITE_FAILED = 1 << 1,
    TRACE_GAP_NO_MEMORY = 1 << 2,
    TRACE_GAP_UNHOOKED = 1 << 3,      /* see trace_unhooked */
    TRACE_GAP_DEVICE_GRAPHS = 1 << 4, /* the GPU may launch a graph, which no hook sees */
    TRACE_GAP_PAUSED = 1 << 5,
    TRACE_GAP_UNNAMED_KERNEL = 1 << 6,
    TRACE_GAP_PARTIAL_GRAPHS = 1 << 7,  /* a graph's count is a lower bound; no room to say which */
    TRACE_GAP_FOLDED_CONTEXTS = 1 << 8, /* too many ranges or stacks; some were merged */
    TRACE_GAP_UNKNOWN_PYTHON = 1 << 9,
    TRACE_GAP_SLOW_UNWINDER = 1 << 10,
    TRACE_GAP_FOLDED_FRAMES = 1 << 11, /* Python code that was not frequent shares one frame */
    TRACE_GAP_FOLDED_HOLDERS = 1 << 12,
    TRACE_GAP_LOST_ALLOCATIONS = 1 << 13,
    TRACE_GAP_PRELOAD_ORDER = 1 << 15, /* a CUDA library is loaded before the preload */
    TRACE_GAP_CUPTI_MISSING = 1 << 16,
    TRACE_GAP_CUPTI_FAILED = 1 << 17,
    TRACE_GAP_CUPTI_TAKEN = 1 << 18,      /* another tool had CUPTI first */
    TRACE_GAP_CUPTI_YIELDED = 1 << 19,    /* another tool took CUPTI during the run */
    TRACE_GAP_SAMPLING_YIELDED = 1 << 20, /* no samples were taken while another profiler ran */
    TRACE_GAP_RESUMED = 1 << 23, /* a pause ended after TRACE_TALLY_PAUSED_LAUNCHES had grown */
    TRACE_GAP_UNSEEN_CAPTURE = 1 << 24, /* a capture ended that no hook saw begin */
    TRACE_GAP_NEWER_DRIVER = 1 << 25,   /* the driver is newer than the table of hooks */
};

/* These counters are in the header, so they still count when the trace is full. */
enum trace_tally {
    TRACE_TALLY_UNLOADS,
    TRACE_TALLY_LOST_LAUNCHES,
    TRACE_TALLY_LOST_LOADS,
    TRACE_TALLY_LOST_COMPILES,
    TRACE_TALLY_LOST_FAILED_LAUNCHES,
    TRACE_TALLY_LOST_REPLAYS,
    TRACE_TALLY_LOST_CAPTURES,
    TRACE_TALLY_UNBALANCED_POPS,
    TRACE_TALLY_LOST_EVENTS,
    TRACE_TALLY_LOST_CALLS,
    TRACE_TALLY_PAUSED_LAUNCHES, /* after the first launch that was counted */
    TRACE_TALLY_FAULT,           /* no count: the code of the trace_fault, for the closing line */
    TRACE_TALLY_SLOTS = 12,
};

struct trace_header {
    char magic[8];
    uint32_t version;
    uint32_t header_size;
    uint64_t used; /* where the last whole record ends */
    uint16_t exited;
    uint16_t exit_status; /* also 0 if it is unknown */
    uint32_t gaps;        /* trace_gap bits */
    uint64_t tallies[TRACE_TALLY_SLOTS];
};

/* X(record kind, its number in the file, the struct of its body) */
#define TRACE_KINDS(X)                                      \
    X(TRACE_STRING, 2, trace_string)                        \
    X(TRACE_PROCESS, 3, trace_process)                      \
    X(TRACE_COUNTERS, 4, trace_counters)                    \
    X(TRACE_KERNEL, 5, trace_kernel)                        \
    X(TRACE_LAUNCH_CONFIG, 6, trace_launch_config)          \
    X(TRACE_STREAM, 7, trace_stream)                        \
    X(TRACE_THREAD, 8, trace_thread)                        \
    X(TRACE_GRAPH, 9, trace_graph)                          \
    X(TRACE_FAILED_LAUNCH, 10, trace_failed_launch)         \
    X(TRACE_LOAD, 11, trace_load)                           \
    X(TRACE_COMPILE, 12, trace_compile)                     \
    X(TRACE_PART, 13, trace_part)                           \
    X(TRACE_CONTEXT, 14, trace_context)                     \
    X(TRACE_UNHOOKED, 15, trace_unhooked)                   \
    X(TRACE_FRAME, 16, trace_frame)                         \
    X(TRACE_OBJECT, 17, trace_object)                       \
    X(TRACE_CLOCK, 18, trace_clock)                         \
    X(TRACE_OPERATION, 19, trace_operation)                 \
    X(TRACE_GPU_TIME, 20, trace_gpu_time)                   \
    X(TRACE_EVENTS, 21, trace_events)                       \
    X(TRACE_GPU_EVENTS, 22, trace_gpu_events)               \
    X(TRACE_CALL, 23, trace_call)                           \
    X(TRACE_FAILURE, 24, trace_failure)                     \
    X(TRACE_WRAPPERS, 25, trace_wrappers)                   \
    X(TRACE_DEVICE, 26, trace_device)                       \
    X(TRACE_SM_LIMITS, 27, trace_sm_limits)                 \
    X(TRACE_RESOURCES, 28, trace_resources)                 \
    X(TRACE_HISTORY, 29, trace_history)                     \
    X(TRACE_HISTORY_BLOCK, 30, trace_history_block)         \
    X(TRACE_SAMPLES, 31, trace_samples)                     \
    X(TRACE_TIMED_PLACE, 32, trace_timed_place)             \
    X(TRACE_DEVICE_TIME, 33, trace_device_time)             \
    X(TRACE_REPEATS, 34, trace_repeats)                     \
    X(TRACE_OVERWRITTEN, 35, trace_overwritten)             \
    X(TRACE_SYNCED, 36, trace_synced)                       \
    X(TRACE_THREAD_CALL, 37, trace_thread_call)             \
    X(TRACE_FAULT, 38, trace_fault)                         \
    X(TRACE_ENDING, 39, trace_ending)                       \
    X(TRACE_RANK, 40, trace_rank)                           \
    X(TRACE_LEDGER, 41, trace_ledger)                       \
    X(TRACE_HOLDER, 42, trace_holder)                       \
    X(TRACE_COMMUNICATOR, 43, trace_communicator)           \
    X(TRACE_COLLECTIVE_TOTAL, 44, trace_collective_total)   \
    X(TRACE_CORE_DUMP, 45, trace_core_dump)                 \
    X(TRACE_RUN_COMMAND, 47, trace_run_command)             \
    X(TRACE_MEMCPY_TIME, 51, trace_memcpy_time)             \
    X(TRACE_FRAMEWORKS, 52, trace_frameworks)               \
    X(TRACE_FRAMEWORK_NOTE, 53, trace_framework_note)       \
    X(TRACE_FRAMEWORK_COMPILE, 54, trace_framework_compile) \
    X(TRACE_FUSED, 55, trace_fused)

enum trace_kind {
    TRACE_PADDING = 1,
#define X(kind, number, body) kind = (number),
    TRACE_KINDS(X)
#undef X
};

struct trace_record {
    uint32_t size; /* including this struct; a multiple of TRACE_ALIGN */
    uint32_t kind;
};

struct trace_string {
    uint32_t length;
    char text[]; /* ends with a NUL, which `length` does not count */
};

enum trace_stacks {
    TRACE_STACKS_PYTHON = 1 << 0,
    TRACE_STACKS_NATIVE = 1 << 1,
};

struct trace_process {
    uint64_t run_id;
    uint64_t start_id;   /* shared by the processes that one command started on one rank */
    uint64_t started_ns; /* since the Unix epoch, like every time in a trace */
    uint32_t pid;
    int32_t rank; /* -1 outside a job */
    trace_ref host, command, program;
    uint8_t stacks, gpu_time, timeline; /* the settings of the run */
    uint8_t cold;                       /* its run started with empty compile caches */
};

/* The command that started the run. Its own process may have written no trace. */
struct trace_run_command {
    trace_ref command;
};

/* The process's place in its job. It replaces the rank in trace_process, and is updated in place.
 * Each field is -1 if it is unknown. With no `rank`, the reader computes one from the next two. */
struct trace_rank {
    int32_t rank, node, local, world_size;
};

/* Says what a cell counts, and so what kind of record its subject is. */
enum trace_outcome {
    TRACE_RAN,          /* the subject is a kernel, or a graph that was replayed */
    TRACE_RAN_IN_GRAPH, /* the subject is a kernel of a graph that has no record */
    TRACE_CAPTURED,     /* the subject is a kernel that was captured into a graph */
    TRACE_NOT_LAUNCHED, /* the subject is a failed launch */
    TRACE_ENTERED,      /* the subject is a range or a mark */
    TRACE_OPERATED,     /* the subject is an operation, and the next cell holds its amounts */
    TRACE_CALLED,       /* the subject is a library call, and the next cell holds its amounts */
    TRACE_FAILED,       /* the subject is a failed library call; TRACE_CALLED counts it too */
};

static inline int trace_has_amounts(uint32_t outcome)
{
    return outcome == TRACE_OPERATED || outcome == TRACE_CALLED;
}

/* The cell is followed by a trace_last_launch, except in a trace with no trace_ending. */
static inline int trace_has_last_launch(uint32_t outcome)
{
    return outcome == TRACE_RAN || outcome == TRACE_RAN_IN_GRAPH;
}

static inline int trace_is_pair(uint32_t outcome)
{
    return trace_has_amounts(outcome) || trace_has_last_launch(outcome);
}

/* A cell is one counter and the key of what it counts. It is in use once `subject` is set. */
struct trace_cell {
    uint64_t count;
    trace_ref subject, context, config, stream, thread;
    uint32_t outcome;
};

/* The bytes and time of the previous cell. It takes the place of a cell, and has 0 where a cell has
 * its subject, so that readers never mistake it for one. */
struct trace_amounts {
    uint64_t bytes;
    uint64_t zero;
    uint64_t after_launches; /* syncs, or memcpys to the host, with a launch since the last one */
    uint64_t ticks;
};
_Static_assert(offsetof(struct trace_cell, subject) == offsetof(struct trace_amounts, zero),
               "amounts have no subject");

/* The last launch that the previous cell counted. It takes the place of a cell, as amounts do. */
struct trace_last_launch {
    uint64_t entered_ticks; /* 0 unless the cell's thread is inside such a launch now */
    uint32_t zero;
    trace_ref
        first_stack; /* the Python stack of the cell's first launch, if its context has none */
    uint64_t ticks;
    trace_ref stream, cuda_context; /* each is a trace_synced, or 0 if it is not always the same */
};
_Static_assert(offsetof(struct trace_cell, subject) == offsetof(struct trace_last_launch, zero) &&
                   sizeof(struct trace_cell) == sizeof(struct trace_last_launch),
               "a last launch has no subject");

struct trace_counters {
    uint32_t count;
    uint32_t reserved[5]; /* aligns the cells to 32 bytes */
    struct trace_cell cells[];
};

struct trace_kernel {
    trace_ref symbol, load;
    uint64_t without_cell,
        without_cell_in_graphs; /* launches for which there was no room for a cell */
};

/* `shared_bytes` is the dynamic shared memory. */
struct trace_launch_config {
    uint32_t grid[3], block[3], shared_bytes; /* the block is 0 for cuLaunch and cuLaunchGrid */
};

enum trace_stream_kind {
    TRACE_STREAM_OTHER,
    TRACE_STREAM_DEFAULT,
    TRACE_STREAM_PER_THREAD,
    TRACE_STREAM_CREATED,
};

struct trace_stream {
    uint64_t id;
    int32_t device; /* -1 if the driver did not report it */
    uint16_t kind;
    uint16_t sm_count; /* of the device; 0 if unknown */
};

struct trace_device {
    int32_t number; /* the device's ordinal in this process */
    uint8_t uuid[16];
};

/* What one SM of a device can hold at a time. Occupancy is computed from it. */
struct trace_sm_limits {
    uint32_t major, minor; /* the compute capability */
    uint32_t threads, blocks, registers, shared_bytes;
    uint32_t reserved_shared_bytes; /* the driver adds this to each block's shared memory */
};

#define TRACE_NO_CARVEOUT (-1)

/* What a kernel uses on one device. There is no record if the driver did not report it. */
struct trace_resources {
    trace_ref kernel;
    int32_t device;                  /* as in trace_stream */
    trace_ref sm_limits;             /* 0 if the driver did not report them */
    uint32_t registers, local_bytes; /* of each thread */
    uint32_t static_shared_bytes;    /* of each block */
    int32_t carveout;  /* the percentage of an SM's shared memory that the kernel prefers */
    uint32_t spare[5]; /* for further attributes; all bits set, which means unknown */
};

struct trace_thread {
    uint32_t tid;
    trace_ref name;
};

enum trace_graph_flag {
    TRACE_GRAPH_CONDITIONAL = 1 << 0,
    TRACE_GRAPH_UNLISTED = 1 << 1,     /* the driver did not list all of its nodes */
    TRACE_GRAPH_UNKNOWN_NODE = 1 << 2, /* it has a node of a type that the preload did not know */
};

struct trace_graph_entry {
    trace_ref kernel, config, context;
    uint32_t times;
};

/* The kernels that one replay of a graph runs. */
struct trace_graph {
    uint32_t flags, count;
    struct trace_graph_entry entries[];
};

enum trace_failed_launch_flag {
    TRACE_FAILED_IN_RUNTIME = 1 << 0, /* `code` is a cudaError_t, not a CUresult */
    TRACE_FAILED_GRAPH = 1 << 1,
    TRACE_FAILED_ON_GPU = 1 << 2, /* it ran and faulted, and is also counted as a launch */
};

/* CUDA returned an error for this launch. */
struct trace_failed_launch {
    trace_ref symbol;
    int32_t code;
    uint32_t flags;
};

enum trace_image_format {
    TRACE_IMAGE_UNKNOWN,
    TRACE_IMAGE_CUBIN,
    TRACE_IMAGE_PTX,
    TRACE_IMAGE_FATBIN,
    TRACE_IMAGE_LTO,
    TRACE_IMAGE_TILE_IR,
};

/* Identifies a code image, such as a cubin or PTX. */
struct trace_image {
    struct digest digest;
    uint32_t size; /* 0 when not measured */
    uint32_t format;
};

/* The fields that loads and compiles have in common. */
struct trace_event {
    uint64_t at_ns, ns;
    trace_ref context;
    trace_ref caller; /* path of the object that made the call */
    int32_t result;
    uint32_t paused;
};

struct trace_load {
    struct trace_event event;
    struct trace_image image;
    trace_ref function;
    trace_ref holder; /* path of the loaded object that the image is part of */
    trace_ref file;
    uint32_t reserved;
};

enum trace_compiler {
    TRACE_NVRTC,
    TRACE_NVJITLINK,
    TRACE_CULINK,
    TRACE_TORCH_COMPILE,
    TRACE_TRITON,
    TRACE_XLA,
};

static inline int trace_is_framework_compiler(uint32_t compiler)
{
    return compiler >= TRACE_TORCH_COMPILE && compiler <= TRACE_XLA;
}

struct trace_compile {
    struct trace_event event;
    struct digest source;  /* of the text, headers and name expressions, or link inputs */
    struct digest request; /* of the same, and the options */
    uint32_t compiler;
    trace_ref program, log;
    uint32_t mentions_kernels; /* `__global__` is in its text, or it has name expressions */
};

/* The limits past which loads, and likewise compiles, get the flags below. */
#define TRACE_MOST_PLACES_OF_CODE 1000
#define TRACE_MOST_CODE_RECORDS 100000

enum trace_repeats_flag {
    TRACE_REPEATS_ANY_PLACE = 1 << 0, /* the calls came from different ranges or lines */
    TRACE_REPEATS_ANY_CODE = 1 << 1,  /* the calls were for different code */
};

/* Further calls that are counted with one load or compile, and have no records of their own. */
struct trace_repeats {
    trace_ref first; /* the load or compile */
    uint32_t flags;
    uint64_t count, ns; /* without the first call */
    uint64_t last_at_ns;
};

enum trace_part_role {
    TRACE_PART_OPTION,
    TRACE_PART_SOURCE,
    TRACE_PART_HEADER,
    TRACE_PART_EXPRESSION,
    TRACE_PART_INPUT,
    TRACE_PART_OUTPUT,
    TRACE_PART_ENTRY, /* a kernel that the output defines */
};

/* One input or output of a compile. */
struct trace_part {
    trace_ref compile;
    uint32_t role;
    trace_ref name, text;
    struct trace_image image;
};

/* The kinds of context nodes. Each comment says what the node's `name` is; then its `detail`. */
enum trace_context_kind {
    TRACE_CONTEXT_PHASE,      /* the phase's name; TRACE_PHASE_STEADY from "steady" on */
    TRACE_CONTEXT_RANGE,      /* the range's name; its domain's name */
    TRACE_CONTEXT_MARK,       /* the mark's name; its domain's name */
    TRACE_CONTEXT_PYTHON,     /* a trace_frame; TRACE_FRAME_INFERRED or 0 */
    TRACE_CONTEXT_NATIVE,     /* a trace_object; an address relative to that file */
    TRACE_CONTEXT_JOINED,     /* the context of a graph's capture, inserted here */
    TRACE_CONTEXT_FOLDED,     /* nothing: it replaces nodes for which there was no room */
    TRACE_CONTEXT_CALL,       /* a trace_call; only a phase or a capture can follow it */
    TRACE_CONTEXT_LAYER,      /* the path of a PyTorch layer, such as "Net/blocks.0/attention" */
    TRACE_CONTEXT_BACKWARD,   /* the context that made the running autograd node, or 0 */
    TRACE_CONTEXT_OPERATOR,   /* the operator's name; its inputs, or 0 if they were folded */
    TRACE_CONTEXT_AUTOTUNING, /* nothing: XLA was compiling, and the thread had no Python frames */
};

#define TRACE_PHASE_STEADY 1
/* The frame is not from the launching thread, but from the Python thread that waits for it. */
#define TRACE_FRAME_INFERRED 1

/* A node in the tree of contexts. The path from the root says where a launch happened: in which
 * ranges, stack frames and phase. A node refers only to earlier records. */
struct trace_context {
    trace_ref parent;
    uint32_t kind;
    trace_ref name;
    uint32_t detail;
};

struct trace_frame {
    trace_ref file, module, function;
    uint32_t line;
};

struct trace_object {
    trace_ref path;     /* "" for the program itself */
    trace_ref build_id; /* in hexadecimal */
};

/* A CUDA function whose address the program got without a hook, so its calls are not seen. */
struct trace_unhooked {
    trace_ref name;
    uint32_t version;
};

#define TRACE_DEEPEST_CALL 16

/* A function of a wrapped library. `outer` is the call that called it, or 0 for the program. */
struct trace_call {
    trace_ref outer, name, library;
};

/* A library call that returned an error status. */
struct trace_failure {
    trace_ref call;
    trace_ref status; /* the status's name; 0 if the library's header has none */
    int32_t code;
};

/* X(id, the rest of a message that starts with the record's `detail`) */
#define TRACE_WRAPPER_STATES(X)                                                                \
    X(READY, "is wrapped")                                                                     \
    X(NOT_PRELOADED, "is not in LD_PRELOAD, so no calls were recorded")                        \
    X(OTHER_MAJOR, "has a different major version from the wrappers, so it was not recorded")  \
    X(SECOND_COPY, "is a second copy of the library, so some calls into it were not recorded") \
    X(LACKING, "was called, but the installed library has no such function")                   \
    X(OWN_VERSIONS, "has symbol versions of its own, so linked calls were not recorded")       \
    X(UNKNOWN_FUNCTION, "and perhaps other functions are not in kprof's headers, so not recorded")

enum trace_wrapper_state {
#define X(id, words) TRACE_WRAPPERS_##id,
    TRACE_WRAPPER_STATES(X)
#undef X
};

static inline const char *trace_wrappers_words(uint32_t state)
{
#define X(id, words) words,
    static const char *const all[] = {TRACE_WRAPPER_STATES(X)};
#undef X
    return state < sizeof all / sizeof *all ? all[state] : "was not wrapped";
}

/* Says whether the wrappers of a library that --calls selected are working. */
struct trace_wrappers {
    trace_ref library, detail;
    uint32_t state;
};

/* Converts CPU ticks to time. The rate is made more precise while the process runs. */
struct trace_clock {
    uint64_t at_ns, at_ticks;
    double ns_per_tick;
};

/* X(id, kind, detail). JSON reports contain these texts, so they must not change. */
#define TRACE_OPERATIONS(X)                         \
    X(MEMCPY_UNKNOWN, "copy", "unknown direction")  \
    X(MEMCPY_TO_DEVICE, "copy", "host to device")   \
    X(MEMCPY_TO_HOST, "copy", "device to host")     \
    X(MEMCPY_ON_DEVICE, "copy", "device to device") \
    X(MEMCPY_ON_HOST, "copy", "host to host")       \
    X(MEMCPY_TO_PEER, "copy", "peer to peer")       \
    X(MEMSET, "memset", "device")                   \
    X(ALLOCATE_DEVICE, "allocation", "device")      \
    X(ALLOCATE_PINNED, "allocation", "pinned host") \
    X(ALLOCATE_MANAGED, "allocation", "managed")    \
    X(FREE_DEVICE, "free", "device")                \
    X(FREE_PINNED, "free", "pinned host")           \
    X(SYNC_STREAM, "wait", "stream")                \
    X(SYNC_EVENT, "wait", "event")                  \
    X(SYNC_DEVICE, "wait", "device")

enum trace_operation_kind {
#define X(id, kind, detail) TRACE_##id,
    TRACE_OPERATIONS(X)
#undef X
    TRACE_OPERATION_KINDS
};

struct trace_operation {
    uint32_t kind;
};

/* The GPU time that CUPTI measured for one kernel name, over the launches of one cell. */
struct trace_gpu_time {
    trace_ref cell; /* the cell's offset, in the units of a ref; 0 if no hook saw the launch */
    trace_ref symbol;
    trace_ref config;    /* set only for a kernel in a graph */
    uint32_t unfinished; /* CUPTI records that had no times */
    uint64_t count, total_ns, min_ns, max_ns;
};

/* X(id, its name in reports). A memcpy has the first of these that one of its two sides has. */
#define TRACE_MEMCPY_MEMORIES(X) \
    X(PAGEABLE, "pageable")      \
    X(UNKNOWN, "unknown")        \
    X(MANAGED, "managed")        \
    X(PINNED, "pinned")          \
    X(DEVICE, "device")

enum trace_memcpy_memory {
#define X(id, name) TRACE_MEMORY_##id,
    TRACE_MEMCPY_MEMORIES(X)
#undef X
    TRACE_MEMORY_KINDS
};

/* The memcpys that CUPTI timed. A process in which it times them has at least one such record. */
struct trace_memcpy_time {
    uint32_t direction; /* a trace_operation_kind */
    uint32_t memory;
    uint64_t count, bytes, total_ns;
};

/* The timed launches of one cell. A sample's weight is the number of launches that it stands for.
 */
struct trace_samples {
    trace_ref cell; /* as in trace_gpu_time */
    uint32_t reserved;
    uint64_t samples, weights, weighted_ns;
    double variance; /* of `weighted_ns` */
    uint64_t min_ns, max_ns;
    uint64_t launches; /* while sampling was on */
};

/* The part of a cell's samples and idle gaps that came from one Python stack. */
struct trace_timed_place {
    trace_ref cell, context;
    uint64_t weighted_ns;
    double squares;         /* the sum of ns * ns * weight * (weight - 1) */
    uint64_t idle_ns, gaps; /* that the cell's launches ended */
    uint64_t gap_class;     /* see trace_gap_class; 0 in a record with samples */
};

enum {
    TRACE_GAP_CLASSES = 8
};

/* Gaps of very different lengths get separate records, so that one long pause is not averaged with
 * many short gaps. Class 0 is under 1 ms, and each further class is four times as long. */
static inline unsigned trace_gap_class(uint64_t ns)
{
    unsigned gap_class = 0;
    for (uint64_t ms = ns / 1000000; ms && gap_class < TRACE_GAP_CLASSES - 1; ms /= 4)
        gap_class++;
    return gap_class;
}

struct trace_device_time {
    int32_t device; /* as in trace_stream */
    uint32_t reserved;
    uint64_t busy_ns, kernel_ns; /* the second counts overlapping kernels twice */
    uint64_t last_end_ns;        /* of its last kernel */
};

/* What a counter has grown by since the newest interval, it grew in the open interval. */
struct trace_history {
    uint64_t changes; /* odd while the intervals are being changed */
    uint64_t open_start_ns, open_end_ns;
    uint64_t first_launch_ns, ended_ns;       /* 0 until then */
    uint64_t sample_from_ns, sample_until_ns; /* `kprof sample` writes these */
    trace_ref newest;                         /* the first block of an interval */
    uint32_t reserved;
};

/* Part of an interval. Blocks are reused, so only those that `newest` leads to mean anything.
 * `older` and the times are valid in an interval's first block. See trace/history.h for the bytes.
 */
struct trace_history_block {
    trace_ref next, older;
    uint64_t start_ns, end_ns;
    uint32_t size;
    uint8_t bytes[476];
};

#define TRACE_EVENT_ALIGN 4
/* If `cell` has this value, the other two words are the low and high half of a tick count. The
 * offsets of the following events are relative to it. */
#define TRACE_NEW_BASE 1
/* If `cell` has this value, they are the halves of the tick at which the previous event ended. */
#define TRACE_EXACT_END 2
#define TRACE_STILL_OPEN UINT32_MAX

/* One event of the timeline. It is in use once `cell` is set. */
struct trace_tick_event {
    trace_ref cell;
    uint32_t offset;
    uint32_t duration_bits; /* a float, in ticks */
};

/* The timeline events of one thread, in order. */
struct trace_events {
    uint32_t tid;
    trace_ref name;
    uint32_t count;
    struct trace_tick_event events[];
};

/* One kernel execution in the timeline. It is in use once `time` is set. */
struct trace_gpu_event {
    trace_ref time;  /* a trace_gpu_time */
    uint32_t launch; /* the offset of its launch's event, in units of TRACE_EVENT_ALIGN, or 0 */
    uint64_t start_ns;
    float duration_ns;
    uint32_t stream : 24, device : 8;
};

struct trace_gpu_events {
    uint32_t count, reserved;
    struct trace_gpu_event events[];
};

/* Says that the timeline reuses its oldest blocks, so they are not in order of time. */
struct trace_overwritten {
    uint64_t events;
};

#define TRACE_STREAM_WAITS 4

/* How far a stream or a CUDA context is known to have got. */
struct trace_synced {
    uint64_t ticks; /* its launches from before this have finished */
    /* From `since_ticks` on, the stream's work comes after what `other` had before `other_ticks`.
     */
    struct trace_stream_wait {
        trace_ref other;
        uint32_t reserved;
        uint64_t other_ticks, since_ticks;
    } waits[TRACE_STREAM_WAITS];
};

/* Where in the program a call was made. Each is a context, or 0. */
struct trace_site {
    trace_ref ranges, stack;
};

/* The call that a thread is in, or made last. Another thread gets the record when this one ends. */
struct trace_thread_call {
    struct trace_thread thread;
    trace_ref call; /* its name */
    uint32_t is_inside;
    struct trace_site site;
    uint64_t ticks; /* when the call began, or when it returned */
    uint64_t longest_sync_ticks;
    trace_ref cell; /* of a launch, by its own offset; 0 if it has none yet */
    uint32_t reserved;
};

/* The first call that returned the error of a kernel. No later sync moves a trace_synced. */
struct trace_fault {
    int32_t code;
    trace_ref call;
    struct trace_thread thread;
    struct trace_site site;
    uint64_t ticks;
};

/* `kprof run` fills this in if a signal ended the process that it started. */
struct trace_ending {
    uint64_t at_ns;
    uint32_t signal, reserved;
};

/* X(id, its name in reports) */
#define TRACE_ALLOCATION_KINDS(X) \
    X(PLAIN, "plain")             \
    X(MANAGED, "managed") X(POOL, "pool") X(VIRTUAL, "virtual") X(PINNED, "pinned")

enum trace_allocation_kind {
#define X(id, name) TRACE_ALLOCATION_##id,
    TRACE_ALLOCATION_KINDS(X)
#undef X
    TRACE_ALLOCATION_KIND_COUNT
};

/* The moments at which a ledger can tell what each holder had. */
enum trace_ledger_moment {
    TRACE_AT_PEAK,
    TRACE_AT_FAILURE,
    TRACE_LEDGER_MOMENTS
};

#define TRACE_PINNED_LEDGER (-2)

/* The memory that the process holds on one device, or its pinned memory. */
struct trace_ledger {
    struct trace_device device; /* its number is as in trace_stream, or TRACE_PINNED_LEDGER */
    uint32_t reserved;
    uint64_t allocated_bytes, freed_bytes;
    struct trace_ledger_state {
        uint64_t number; /* increases each time that the moment comes again */
        uint64_t ticks, live_bytes;
    } at[TRACE_LEDGER_MOMENTS];
    /* The last answer of cuMemGetInfo, and the answer at the last failure; all 0 for none. */
    struct trace_memory_info {
        uint64_t ticks, used_bytes, total_bytes, live_bytes;
    } info, info_at_failure;
    /* The last allocation that failed for lack of memory. */
    struct trace_failed_allocation {
        uint64_t bytes;
        struct trace_site site;
        trace_ref call, library;
        uint32_t tid;
        uint32_t was_followed; /* by one of the same thread that worked */
    } failure;
};

/* The memory of one kind that one library allocated at one site. */
struct trace_holder {
    trace_ref ledger, library;
    struct trace_site site;
    uint32_t kind;
    uint32_t growth_steps; /* tenths of a second in which it passed its own peak */
    uint64_t live_bytes, live_count, peak_bytes;
    uint64_t first_growth_ticks, last_growth_ticks, bytes_before_growth;
    /* If `number` is not the ledger's, the holder has not changed since that moment. */
    struct trace_held {
        uint64_t number, bytes;
    } at[TRACE_LEDGER_MOMENTS];
};

#define TRACE_RECENT_COLLECTIVES 64

/* One rank's end of an NCCL communicator. */
struct trace_communicator {
    uint64_t id;        /* the same on all of its ranks */
    int32_t rank, size; /* within the communicator; -1 if unknown */
    uint64_t collectives;
    uint64_t ended_ticks; /* 0 until it is destroyed or aborted */
    /* The collective with number N, counted from 0, is at N modulo the length. */
    struct trace_collective {
        trace_ref name, stack;
        uint64_t bytes, ticks;
    } recent[TRACE_RECENT_COLLECTIVES];
};

/* All calls of one NCCL function on one communicator. */
struct trace_collective_total {
    trace_ref communicator, name;
    uint64_t count, bytes;
};

/* Where the driver writes this process's GPU core dump, if a kernel faults. */
struct trace_core_dump {
    trace_ref path;   /* relative to the trace's folder, unless it is absolute; 0 for no dump */
    trace_ref reason; /* why there will be none, or 0 */
};

/* The process ran under --frameworks. */
struct trace_frameworks {
    uint32_t has_hooks; /* they have seen the import of a framework; updated in place */
};

/* Says which part of --frameworks does not work in this process, and why. */
struct trace_framework_note {
    trace_ref text;
};

enum trace_cache_result {
    TRACE_CACHE_UNKNOWN,
    TRACE_CACHE_MISS,
    TRACE_CACHE_HIT,
};

/* What a trace_compile has no room for, if a framework's compiler made it. */
struct trace_framework_compile {
    trace_ref compile;
    trace_ref reason;     /* why the function was compiled again, or why the compile failed */
    trace_ref definition; /* of the function, as "path:line" */
    uint32_t cache;       /* a trace_cache_result */
    uint64_t tracing_ns;  /* that JAX spent before XLA started; else 0 */
};

/* The operators that a compiler fused into a kernel, as "aten::add, aten::relu". */
struct trace_fused {
    trace_ref symbol, operators;
};
