/* Declares the state that every launch reads: a cache line that is shared, and the thread's own. */
#pragma once

#include "base/compiler.h"
#include "trace/format.h"

#include <stdbool.h>

/* Reasons why a successful launch needs more work than adding to its cached counter. */
enum slow_path_reason {
    SLOW_PAUSED = 1,
    SLOW_STACKS = 2,
    SLOW_TIMELINE = 4,
    SLOW_GPU_TIME = 8,
    SLOW_CALLS = 16,
    SLOW_RANGES = 32,   /* set until we know that no NVTX tool wants our ranges */
    SLOW_BLOCKING = 64, /* CUDA_LAUNCH_BLOCKING: a launch returns the error of its own kernel */
    SLOW_LOADING_GATE = 128,
    SLOW_CAPTURE = 256, /* added once for each open capture */
};

struct shared_state {
    uint32_t epoch;       /* increases whenever a cached counter may have become the wrong one */
    uint32_t graph_epoch; /* increases whenever a graph's kernels may have changed */
    uint32_t slow_path;   /* a sum of enum slow_path_reason */
    uint32_t
        generation; /* counts forks: a trace_ref is valid only in the generation that made it */
    struct trace_header *header; /* NULL with no trace */
    uint64_t timer_ticks;        /* when the features' on_timer is due */
    uint64_t sync_ticks;         /* when the last sync began */
} __attribute__((aligned(64)));

/* A framework's own code empties the CPU caches and the TLB between two launches, so a hook's time
 * depends on the pages that it touches. A launch's code fits one page, and so does the data. */
#define LAUNCH_CODE __attribute__((section("kprof_launch_code")))
#define HOT_CODE __attribute__((section("kprof_hot_code")))
#define HOT_DATA __attribute__((section("kprof_hot_data")))

extern HIDDEN struct shared_state shared_state;

struct launch_cache {
    struct cache_entry *entries;
    uint32_t mask;
    uint16_t last_position, last_guess; /* see next_launch.h */
    struct launch_guess *guesses;
};

/* Kinds of calls that may pass two hooks: the runtime's and the driver's, or two drivers'. */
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
    trace_ref context; /* its open ranges; another thread sets this when it ends one of them */
    trace_ref call;    /* the innermost library call under way */
    uint32_t recorded[FAMILY_COUNT];
    bool in_range[FAMILY_COUNT];
    struct sampled_cell *sampled_cell; /* of its last launch under --sample */
    struct cell_pool *pool;
    struct cache_books *books; /* what only a miss of the cache needs */
    uint64_t launch_start;     /* in ticks, for the timeline */
    uint32_t correlation;      /* CUPTI's id for the last launch */
    uint8_t call_depth;
    bool is_own_call;       /* kprof itself is calling the driver, which may forward to our hooks */
    const void *call_frame; /* the stack frame of `call`; never read, as longjmp may have left it */
} __attribute__((aligned(64)));

extern HIDDEN THREAD_LOCAL struct thread_state this_thread;

/* When hooks nest, only the innermost records the call. A hook reads this count before the real
 * call, and is innermost if it is unchanged after it. A depth would be wrong after longjmp. */
ALWAYS_INLINE uint32_t calls_recorded(enum call_family family)
{
    return this_thread.recorded[family];
}

ALWAYS_INLINE bool call_is_innermost(enum call_family family, uint32_t calls_before)
{
    /* guard: innermost-counts */
    return this_thread.recorded[family]++ == calls_before;
}

ALWAYS_INLINE uint32_t slow_path_reasons(void)
{
    return LOAD(shared_state.slow_path);
}

static inline void slow_path_add(enum slow_path_reason reason)
{
    __atomic_fetch_or(&shared_state.slow_path, reason, __ATOMIC_SEQ_CST);
}

static inline void slow_path_remove(enum slow_path_reason reason)
{
    __atomic_fetch_and(&shared_state.slow_path, ~(uint32_t)reason, __ATOMIC_SEQ_CST);
}

/* Returns once no other thread is loading the gate kernel of --sample, or after two seconds. */
void slow_path_wait_for_gate(void);

static inline uint32_t fork_generation(void)
{
    return shared_state.generation;
}

/* Empties every thread's launch cache. Epoch 0 marks an unused cache entry. */
static inline void epoch_advance(void)
{
    /* guard: advance-epoch */
    while (__atomic_add_fetch(&shared_state.epoch, 1, __ATOMIC_SEQ_CST) == 0)
        continue;
}
