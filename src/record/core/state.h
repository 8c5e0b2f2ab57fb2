/* The little that a launch reads: one line of shared state, and the thread's own. */
#pragma once

#include "base/compiler.h"
#include "trace/format.h"

#include <stdbool.h>

/* Reasons why an accepted launch needs more than its cached counter. */
enum detour {
    DETOUR_PAUSED = 1,
    DETOUR_STACKS = 2,
    DETOUR_TIMELINE = 4,
    DETOUR_GPU_TIME = 8,
    DETOUR_CALLS = 16,
    DETOUR_RANGES = 32,  /* until it is known that no NVTX tool wants them */
    DETOUR_CAPTURE = 64, /* added once for each open capture */
};

struct shared_state {
    uint32_t epoch;       /* moves whenever a cached counter may have become the wrong one */
    uint32_t graph_epoch; /* moves whenever a graph's kernels may have changed */
    uint32_t detour;
    uint32_t generation; /* counts forks: a ref means something only in the one that made it */
    struct trace_header *header; /* NULL with no trace */
} __attribute__((aligned(64)));

/* Between two launches a framework's own code empties the caches and the TLB, so a hook costs by
 * the pages that it touches. What a training step runs, and what that reads, lies together. */
#define BUSY_CODE __attribute__((section("kprof_busy_code")))
#define BUSY_DATA __attribute__((section("kprof_busy_data")))

extern HIDDEN struct shared_state shared_state;

struct launch_cache {
    struct cache_entry *entries;
    uint32_t mask;
    uint32_t epoch, used, transient;
};

/* Calls that may reach us twice: through the runtime, or a driver that forwards to another. */
enum call_family {
    FAMILY_LAUNCH,
    FAMILY_LOAD,
    FAMILY_UNLOAD,
    FAMILY_COMPILE,
    FAMILY_OPERATION,
    FAMILY_CALL,
    FAMILY_COUNT
};

struct thread_state {
    struct launch_cache cache;
    uintptr_t cuda_context;
    trace_ref context; /* of its open ranges; the thread that ends a range may set it */
    trace_ref call;    /* the innermost library call under way */
    uint32_t recorded[FAMILY_COUNT];
    bool in_range[FAMILY_COUNT];
    struct lane *lane;
    uint64_t launch_start; /* in ticks, for the timeline */
    uint32_t correlation;  /* CUPTI's id for the last launch */
    uint8_t call_depth;
    const void *call_frame; /* of `call`; only ever compared, since longjmp may have left it */
} __attribute__((aligned(64)));

extern HIDDEN THREAD_LOCAL struct thread_state this_thread;

/* Of nested hooks the innermost records. Unlike a depth, a ticket survives longjmp. */
ALWAYS_INLINE uint32_t call_ticket(enum call_family family)
{
    return this_thread.recorded[family];
}

ALWAYS_INLINE bool call_is_innermost(enum call_family family, uint32_t ticket)
{
    /* guard: innermost-counts */
    return this_thread.recorded[family]++ == ticket;
}

/* Sends every thread's next launches down the slow path. Epoch 0 marks an unused cache entry. */
static inline void epoch_advance(void)
{
    /* guard: advance-epoch */
    while (__atomic_add_fetch(&shared_state.epoch, 1, __ATOMIC_SEQ_CST) == 0)
        continue;
}
