/* What the files of the stand-in driver share. It follows the real 13.0 driver, faults included. */
#pragma once

/* Has cuda.h declare every version of a function under its exported name. */
#define __CUDA_API_VERSION_INTERNAL // NOLINT(bugprone-reserved-identifier)
#include "observer.h"

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifndef DRIVER_VERSION
#define DRIVER_VERSION 13000
#endif

#define API __attribute__((visibility("default"))) CUresult
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

#define REQUIRE(condition, error) \
    do {                          \
        if (!(condition))         \
            return error;         \
    } while (0)

#define TRY(call)                  \
    do {                           \
        CUresult tried = (call);   \
        if (tried != CUDA_SUCCESS) \
            return tried;          \
    } while (0)

/* Opens an entry point: refuses unless the driver is up, then holds its lock to the block's end. */
#define ENTER()        \
    TRY(driver_state); \
    LOCK()
#define LOCK() __attribute__((cleanup(driver_unlock), unused)) int locked = driver_lock()

enum {
    DEVICE_COUNT = 2
};

/* device.c */

extern CUresult driver_state;
int driver_lock(void);
void driver_unlock(const int *locked);
CUresult device_wait(void);

/* observe.c */

extern __attribute__((visibility("hidden"))) const struct observer *observer;

void observe_enter(const char *function);
CUresult observe_leave(const char *function, CUresult result);
void observe_kernel(const CUDA_KERNEL_NODE_PARAMS_v2 *params, CUstream stream, CUcontext context);

/* The body of a launching entry point. With no CUPTI it costs one test. */
#define OBSERVED(call)                       \
    (__builtin_expect(!observer, 1) ? (call) \
                                    : (observe_enter(__func__), observe_leave(__func__, call)))

/* handle.c */

enum kind {
    CONTEXT,
    STREAM,
    EVENT,
    MODULE,
    FUNCTION,
    LIBRARY,
    KERNEL,
    LINK,
    GRAPH,
    NODE,
    EXEC,
    KINDS
};
enum {
    LIVE_TAG = 0x57a9d100
};

/* The first member of everything that a handle points to. */
struct handle {
    uint32_t tag;
    struct handle *next_free;
};

/* A zeroed object, at the address that was last freed for this kind. */
void *handle_new(enum kind kind, size_t size);
void handle_free(void *object);
/* realloc that does not fail. */
void *resize(void *array, size_t count, size_t size);

/* Like the real driver, this rejects null and stale handles and crashes on a wild one. */
static inline bool handle_is(const void *object, enum kind kind)
{
    uint32_t tag = 0;
    if (object)
        memcpy(&tag, object, sizeof tag);
    return tag == (uint32_t)LIVE_TAG + kind;
}

/* An ordered set of handles. */
struct list {
    void **items;
    size_t count;
};

bool list_has(const struct list *list, const void *item);
void list_append(struct list *list, void *item);
void list_merge(struct list *list, const struct list *more);
void list_remove(struct list *list, const void *item);
void list_clear(struct list *list);

/* tally.c */

void tally_open(void);
bool tally_is_kept(void);
/* A new counter in the tally, or null when none is kept. */
uint64_t *tally_counter(const char *name);
/* Counts a call that a profiler must never make on its own. */
void tally_call(const char *function);

static inline void tally_add(uint64_t *counter) // NOLINT(readability-non-const-parameter)
{
    if (counter)
        __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}

/* context.c */

struct CUctx_st {
    struct handle handle;
    CUdevice device;
    unsigned long long id;
    bool primary, has_faulted, will_fault;
    int retained;
    CUmodule modules;
    struct list streams;
};

extern THREAD_LOCAL CUcontext current_context;

static inline CUresult context_check(void)
{
    REQUIRE(current_context, CUDA_ERROR_INVALID_CONTEXT);
    REQUIRE(handle_is(current_context, CONTEXT), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    return CUDA_SUCCESS;
}

/* Ends a wait. The fault is sticky once something has waited for the kernel that causes it. */
static inline CUresult context_reach(CUcontext context, bool is_past_fault)
{
    if (is_past_fault && context->will_fault)
        context->has_faulted = true;
    return context->has_faulted ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
}

/* stream.c */

struct CUstream_st {
    struct handle handle;
    CUcontext context; /* null in the two default streams, which follow the current context */
    unsigned long long id;
    bool blocking, will_fault;
    uint64_t end_ns;
    struct capture *capture;
    struct list tail; /* the nodes that the next captured one will depend on */
};

extern struct CUstream_st legacy_stream;

/* Turns a handle, which may name a default stream, into the stream and its context. */
CUresult stream_resolve(CUstream *stream, CUcontext *context);
/* The same for a copy, memset or allocation, which the legacy stream refuses during a capture. */
CUresult stream_admit(CUstream *stream);
void stream_free(CUstream stream);

/* What a stream argument means to a _ptsz function. */
static inline CUstream per_thread(CUstream stream)
{
    return stream ? stream : CU_STREAM_PER_THREAD;
}

/* queue.c */

extern bool has_queue;

uint64_t queue_now_ns(void);
void queue_kernel(const CUDA_KERNEL_NODE_PARAMS_v2 *params, CUstream stream);
/* Returns when the stream will reach the event. */
uint64_t queue_event(CUstream stream);
/* Null stands for all streams. */
uint64_t queue_end_ns(CUstream stream);
void queue_wait_until(uint64_t ns);

/* capture.c */

extern int open_captures;

/* Fails, and spoils the captures, if work in the stream would have to wait for captured work. */
CUresult capture_check_implicit(CUstream stream);
CUresult capture_kernel(CUstream stream, const CUDA_KERNEL_NODE_PARAMS_v2 *params);
/* Spoils the stream's capture with a call that cannot be captured. */
CUresult capture_refuse(CUstream stream);
void capture_leave(CUstream stream);

/* image.c */

/* What an image says about one kernel. */
struct kernel_code {
    char *name;
    int registers, local_bytes, static_shared_bytes;
};

/* Appends a struct kernel_code for each kernel. The caller then owns them and their names. */
CUresult image_kernels(const void *image, struct list *codes);
/* A file's bytes and a NUL, or null. */
char *image_read(const char *path, size_t *size);

/* module.c */

/* A CUfunction or a CUkernel: only the tag tells which. */
struct CUfunc_st {
    struct handle handle;
    struct kernel_code code;
    int carveout;
    unsigned loaded_on; /* of a CUkernel: a bit for each device */
    uint64_t *executions;
    CUmodule module;   /* of a CUfunction */
    CUlibrary library; /* of a CUkernel */
    unsigned block[3]; /* from cuFuncSetBlockShape */
    unsigned shared_bytes;
};

struct CUmod_st {
    struct handle handle;
    CUcontext context;
    CUlibrary library;
    CUmodule previous, next; /* in the context */
    struct list functions;
};

void module_free(CUmodule module);
/* The kernel's function in a context. */
CUfunction kernel_function(CUkernel kernel, CUcontext context);

/* Lazy loading: a CUkernel reaches a device at its first use there. True if this use is that one.
 */
static inline bool kernel_load(CUfunction kernel, CUdevice device)
{
    unsigned bit = 1U << device;
    return !(__atomic_load_n(&kernel->loaded_on, __ATOMIC_RELAXED) & bit) &&
           !(__atomic_fetch_or(&kernel->loaded_on, bit, __ATOMIC_RELAXED) & bit);
}

/* launch.c */

CUresult launch_check(const CUDA_KERNEL_NODE_PARAMS_v2 *params);

/* A kernel whose grid has this z faults, but only when something waits for it. */
static inline void launch_may_fault(unsigned grid_z, CUstream stream, CUcontext context)
{
    if (grid_z == 7008)
        stream->will_fault = context->will_fault = true;
}

/* graph.c */

struct CUgraph_st {
    struct handle handle;
    struct list nodes;
};

struct CUgraphNode_st {
    struct handle handle;
    CUgraphNodeType type;
    CUgraph graph;
    uint64_t id;
    uint64_t cloned_from; /* an id, since handles are reused */
    struct list dependencies;
    size_t dependents;
    CUDA_KERNEL_NODE_PARAMS_v2 kernel;
    uint64_t *executions;
    CUgraph body; /* of a child or conditional node */
    unsigned body_runs;
    bool disabled;
    CUgraphNode partner; /* scratch, while cloning or updating */
};

CUgraph graph_new(void);
CUgraph graph_clone(CUgraph graph);
void graph_free(CUgraph graph);
/* The copy of a node in a clone, or in a graph nested in it. */
CUgraphNode graph_find_copy(CUgraph clone, CUgraphNode original);
CUresult node_set_kernel(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v2 *params);
/* The v2 form of any version of the parameters, given its size. */
CUDA_KERNEL_NODE_PARAMS_v2 kernel_params(const void *params, size_t size);
