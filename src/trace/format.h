/* The layout of a trace file. docs/reference/trace-format.md describes it in words. */
#pragma once

#include "base/index.h"

#include <stddef.h>
#include <stdint.h>

#define TRACE_MAGIC "KPROF\r\n\x1a"
#define TRACE_VERSION 1
#define TRACE_SUFFIX ".kprof"
#define TRACE_ALIGN 8
#define TRACE_MAX_MB 16384
/* Follows the last record, so that cutting a file's zero tail cuts no record. */
#define TRACE_END_MARK UINT64_MAX

/* A record's offset in units of TRACE_ALIGN. 0 is "none", or "other" where detail was folded. */
typedef uint32_t trace_ref;

/* What a trace lacks, and why. */
enum trace_gap {
    TRACE_GAP_SIZE_CAP = 1 << 0,
    TRACE_GAP_WRITE_FAILED = 1 << 1,
    TRACE_GAP_NO_MEMORY = 1 << 2,
    TRACE_GAP_UNHOOKED = 1 << 3,
    TRACE_GAP_DEVICE_GRAPHS = 1 << 4,
    TRACE_GAP_PAUSED = 1 << 5,
    TRACE_GAP_UNNAMED_KERNEL = 1 << 6,
    TRACE_GAP_PARTIAL_GRAPHS = 1 << 7, /* a full trace could not mark a graph as a lower bound */
    TRACE_GAP_FOLDED_CONTEXTS = 1 << 8,
    TRACE_GAP_UNKNOWN_PYTHON = 1 << 9,
    TRACE_GAP_SLOW_UNWINDER = 1 << 10,
    TRACE_GAP_CUPTI_MISSING = 1 << 16,
    TRACE_GAP_CUPTI_FAILED = 1 << 17,
    TRACE_GAP_CUPTI_TAKEN = 1 << 18,
    TRACE_GAP_CUPTI_YIELDED = 1 << 19,
};

/* Counters that need no record, and so survive a full trace. */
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
    TRACE_TALLY_SLOTS = 12,
};

struct trace_header {
    char magic[8];
    uint32_t version;
    uint32_t header_size;
    uint64_t used; /* where the last whole record ends */
    uint16_t exited;
    uint16_t exit_status; /* 0 also where it is not known */
    uint32_t gaps;
    uint64_t tallies[TRACE_TALLY_SLOTS];
};

/* Each record kind, once: its number and the structure of its body. */
#define TRACE_KINDS(X)                              \
    X(TRACE_STRING, 2, trace_string)                \
    X(TRACE_PROCESS, 3, trace_process)              \
    X(TRACE_COUNTERS, 4, trace_counters)            \
    X(TRACE_KERNEL, 5, trace_kernel)                \
    X(TRACE_LAUNCH_CONFIG, 6, trace_launch_config)  \
    X(TRACE_STREAM, 7, trace_stream)                \
    X(TRACE_THREAD, 8, trace_thread)                \
    X(TRACE_GRAPH, 9, trace_graph)                  \
    X(TRACE_FAILED_LAUNCH, 10, trace_failed_launch) \
    X(TRACE_LOAD, 11, trace_load)                   \
    X(TRACE_COMPILE, 12, trace_compile)             \
    X(TRACE_PART, 13, trace_part)                   \
    X(TRACE_CONTEXT, 14, trace_context)             \
    X(TRACE_UNHOOKED, 15, trace_unhooked)           \
    X(TRACE_FRAME, 16, trace_frame)                 \
    X(TRACE_OBJECT, 17, trace_object)               \
    X(TRACE_CLOCK, 18, trace_clock)                 \
    X(TRACE_OPERATION, 19, trace_operation)         \
    X(TRACE_GPU_TIME, 20, trace_gpu_time)           \
    X(TRACE_EVENTS, 21, trace_events)               \
    X(TRACE_GPU_EVENTS, 22, trace_gpu_events)       \
    X(TRACE_CALL, 23, trace_call)                   \
    X(TRACE_FAILURE, 24, trace_failure)             \
    X(TRACE_WRAPPERS, 25, trace_wrappers)           \
    X(TRACE_DEVICE, 26, trace_device)               \
    X(TRACE_SM_LIMITS, 27, trace_sm_limits)         \
    X(TRACE_RESOURCES, 28, trace_resources)

enum trace_kind {
    TRACE_PADDING = 1,
#define X(kind, number, body) kind = (number),
    TRACE_KINDS(X)
#undef X
};

struct trace_record {
    uint32_t size; /* with this head; a multiple of TRACE_ALIGN */
    uint32_t kind;
};

struct trace_string {
    uint32_t length;
    char text[]; /* ends with a NUL that `length` leaves out */
};

enum trace_stacks {
    TRACE_STACKS_PYTHON = 1 << 0,
    TRACE_STACKS_NATIVE = 1 << 1,
};

struct trace_process {
    uint64_t run_id;
    uint64_t start_id;   /* shared by the processes that one command started on one rank */
    uint64_t started_ns; /* since the Unix epoch, as every time in a trace */
    uint32_t pid;
    int32_t rank; /* -1 outside a job */
    trace_ref host, command, program;
    uint8_t stacks, gpu_time, timeline; /* what was asked for */
    uint8_t cold;                       /* its run started with empty compile caches */
};

enum trace_outcome {
    TRACE_RAN,          /* the subject is a kernel, or a graph that was replayed */
    TRACE_RAN_IN_GRAPH, /* a kernel of a graph that has no record of its own */
    TRACE_CAPTURED,
    TRACE_NOT_LAUNCHED, /* the subject is a failed launch */
    TRACE_ENTERED,      /* the subject is a range or a mark */
    TRACE_OPERATED,     /* the subject is an operation, and the next cell holds its amounts */
    TRACE_CALLED,       /* the subject is a library call, and the next cell holds its amounts */
    TRACE_FAILED,       /* the subject is a failure; the call was also counted as TRACE_CALLED */
};

static inline int trace_has_amounts(uint32_t outcome)
{
    return outcome == TRACE_OPERATED || outcome == TRACE_CALLED;
}

/* One counter and what it counts. It is in use once `subject` is set. */
struct trace_cell {
    uint64_t count;
    trace_ref subject, context, config, stream, thread;
    uint32_t outcome;
};

/* In the place of a cell. Its subject stays 0, so it is never taken for one. */
struct trace_amounts {
    uint64_t bytes;
    uint64_t zero;
    uint64_t after_launches; /* waits, or copies to the host, with a launch since the last one */
    uint64_t ticks;
};
_Static_assert(offsetof(struct trace_cell, subject) == offsetof(struct trace_amounts, zero),
               "amounts have no subject");

struct trace_counters {
    uint32_t count;
    uint32_t reserved[5]; /* keeps the cells on 32-byte bounds */
    struct trace_cell cells[];
};

struct trace_kernel {
    trace_ref symbol, load;
    uint64_t spilled, spilled_in_graphs; /* launches for which no cell could be made */
};

struct trace_launch_config {
    uint32_t grid[3], block[3], shared_bytes; /* cuLaunch and cuLaunchGrid take no block: 0 */
};

enum trace_stream_kind {
    TRACE_STREAM_OTHER,
    TRACE_STREAM_DEFAULT,
    TRACE_STREAM_PER_THREAD,
    TRACE_STREAM_CREATED,
};

struct trace_stream {
    uint64_t id;
    int32_t device; /* -1 when the driver would not say */
    uint16_t kind;
    uint16_t sm_count; /* of the device; 0 when unknown */
};

struct trace_device {
    int32_t number; /* as this process counts */
    uint8_t uuid[16];
};

/* What one SM of a device can hold at a time. Occupancy is computed from it. */
struct trace_sm_limits {
    uint32_t major, minor; /* the compute capability */
    uint32_t threads, blocks, registers, shared_bytes;
    uint32_t reserved_shared_bytes; /* the driver adds this to each block's shared memory */
};

#define TRACE_NO_CARVEOUT (-1)

/* What a kernel uses on one device. A kernel that the driver would not describe has no record. */
struct trace_resources {
    trace_ref kernel;
    int32_t device;                  /* as in trace_stream */
    trace_ref sm_limits;             /* 0 when the driver would not say */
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
    TRACE_GRAPH_UNLISTED = 1 << 1, /* the driver would not list all of its nodes */
};

struct trace_graph_entry {
    trace_ref kernel, config, context;
    uint32_t times;
};

/* What one replay runs. */
struct trace_graph {
    uint32_t flags, count;
    struct trace_graph_entry entries[];
};

enum trace_failed_launch_flag {
    TRACE_FAILED_IN_RUNTIME = 1 << 0, /* `code` is a cudaError_t, not a CUresult */
    TRACE_FAILED_GRAPH = 1 << 1,
};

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
};

struct trace_image {
    struct digest digest;
    uint32_t size; /* 0 when not measured */
    uint32_t format;
};

/* What loads and compiles have in common. */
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
};

struct trace_compile {
    struct trace_event event;
    struct digest source;  /* of the text, headers and name expressions, or link inputs */
    struct digest request; /* of that and the options */
    uint32_t compiler;
    trace_ref program, log;
    uint32_t mentions_kernels; /* `__global__` is in its text, or it has name expressions */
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

/* Something that went into a compile or came out of it. */
struct trace_part {
    trace_ref compile;
    uint32_t role;
    trace_ref name, text;
    struct trace_image image;
};

/* What `name` and `detail` of a node hold. */
enum trace_context_kind {
    TRACE_CONTEXT_PHASE,  /* a string; TRACE_PHASE_STEADY from the phase "steady" on */
    TRACE_CONTEXT_RANGE,  /* a string; the domain's name */
    TRACE_CONTEXT_MARK,   /* the same */
    TRACE_CONTEXT_PYTHON, /* a frame; TRACE_FRAME_INFERRED for one of the thread that waits */
    TRACE_CONTEXT_NATIVE, /* an object; an address in it, as in its file */
    TRACE_CONTEXT_JOINED, /* a whole other context, which stands here */
    TRACE_CONTEXT_FOLDED, /* nothing: there was no room for what stood here */
    TRACE_CONTEXT_CALL,   /* a library call; only a phase or a graph's capture comes after it */
};

#define TRACE_PHASE_STEADY 1
#define TRACE_FRAME_INFERRED 1

/* A node of the context tree. It refers to earlier records only. */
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

/* An entry point that was handed to the program with no hook in front of it. */
struct trace_unhooked {
    trace_ref name;
    uint32_t version;
};

#define TRACE_DEEPEST_CALL 16

/* A function of a wrapped library, as the program called it or as `outer` did. */
struct trace_call {
    trace_ref outer, name, library;
};

struct trace_failure {
    trace_ref call;
    trace_ref status; /* its name; 0 when the header has none for it */
    int32_t code;
};

/* X(id, what follows `detail` in a sentence about it) */
#define TRACE_WRAPPER_STATES(X)                                                                \
    X(READY, "is wrapped")                                                                     \
    X(NOT_PRELOADED, "is not in LD_PRELOAD, so no calls were recorded")                        \
    X(OTHER_MAJOR, "is of another major version than the wrappers, and so was not recorded")   \
    X(SECOND_COPY, "is a second copy of the library, so some calls into it were not recorded") \
    X(LACKING, "was called, but the installed library has no such function")                   \
    X(OWN_VERSIONS, "has symbol versions of its own, so linked calls were not recorded")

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

/* How the wrappers of a library that was asked for have fared. */
struct trace_wrappers {
    trace_ref library, detail;
    uint32_t state;
};

/* Turns the processor's ticks into time. The rate is refined as the process runs. */
struct trace_clock {
    uint64_t at_ns, at_ticks;
    double ns_per_tick;
};

/* X(id, kind, detail) */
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

/* CUPTI's records of one kernel name for the launches of one cell. */
struct trace_gpu_time {
    trace_ref
        cell; /* the cell's own offset, in the units of a ref; 0 for a launch that we missed */
    trace_ref symbol;
    trace_ref config;    /* only in a graph */
    uint32_t unfinished; /* records that came with no times */
    uint64_t count, total_ns, min_ns, max_ns;
};

#define TRACE_EVENT_ALIGN 4
/* As `cell`: the other two words are the low and high half of the ticks that offsets count from. */
#define TRACE_NEW_BASE 1
/* As `cell`: they are the halves of the ticks at which the event before this one ended. */
#define TRACE_EXACT_END 2
#define TRACE_STILL_OPEN UINT32_MAX

/* It is in use once `cell` is set. */
struct trace_tick_event {
    trace_ref cell;
    uint32_t offset;
    uint32_t duration_bits; /* a float, in ticks */
};

/* What one thread did, in order. */
struct trace_events {
    uint32_t tid;
    trace_ref name;
    uint32_t count;
    struct trace_tick_event events[];
};

/* It is in use once `time` is set. */
struct trace_gpu_event {
    trace_ref time;
    uint32_t launch; /* the offset of its launch's event, in units of TRACE_EVENT_ALIGN, or 0 */
    uint64_t start_ns;
    float duration_ns;
    uint32_t stream : 24, device : 8;
};

struct trace_gpu_events {
    uint32_t count, reserved;
    struct trace_gpu_event events[];
};
