/* Matches CUPTI's kernel records with counted launches, and adds their times to the trace. */
#include "record/timing/gpu_time.h"

#include "base/vector.h"
#include "record/core/caller_state.h"
#include "record/core/define.h"
#include "record/timing/busy_time.h"
#include "record/timing/idle_gaps.h"
#include "record/timing/ticks.h"
#include "record/timing/timeline.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>

/* Old pending launches are dropped: graph replays, since we do not know how many records one gives,
 * and much later the kernel launches whose record CUPTI lost. */
enum {
    REPLAYS_KEPT = 1 << 17,
    LAUNCHES_KEPT = 1 << 22,
    MOST_QUEUED = 1 << 16,
    TAKEN_AT_A_TIME = 256,
    /* A launch after such a pause may end an idle gap, so it gets its Python stack. */
    LONG_PAUSE_NS = 250000,
    MOST_EARLY = 256,
    IGNORED = 1
};

struct pending_launch {
    uint32_t correlation;
    trace_ref cell;
    uint32_t event;
    trace_ref context; /* with its Python stack, or 0 */
    bool is_graph;
};

typedef VECTOR(struct pending_launch) launch_queue;

/* Launching threads only append here, so that they never wait while a buffer is processed. */
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static launch_queue queue;
static THREAD_LOCAL volatile bool is_queueing;

/* These map a correlation id to its event (high 32 bits) and cell, under the recorder's lock. */
TABLE static struct index launches[2], replays[2]; /* the newer, and the older */
TABLE static struct index contexts[2];             /* to its context, if it has one */
static uint64_t to_epoch, long_pause_ticks;

/* A record that arrives before its launch is counted waits here, under the same lock. */
static struct early {
    struct abi_kernel kernel;
    trace_ref symbol;
} early[MOST_EARLY];
static size_t early_count;
static bool is_ending;

void gpu_time_begin(uint64_t to_epoch_ns)
{
    to_epoch = to_epoch_ns;
    STORE(long_pause_ticks, ticks_of_ns(LONG_PAUSE_NS));
    slow_path_add(SLOW_GPU_TIME);
}

bool gpu_time_can_take_records(void)
{
    return !is_queueing && !record_lock_is_ours();
}

static struct digest key_of(uint32_t correlation)
{
    return (struct digest){.low = 1, .high = digest_mix(correlation, 1) >> 32 << 32 | correlation};
}

static void remember(struct index waiting[2], size_t most, uint32_t correlation, uint64_t value)
{
    if (waiting->count >= most) {
        index_free(&waiting[1]);
        waiting[1] = waiting[0];
        waiting[0] = (struct index){0};
    }
    remember_number(waiting, key_of(correlation), value);
}

/* Gives 0 for an unknown launch. A graph's replay stays, for its other kernels. */
static uint64_t recall(struct index waiting[2], struct digest key, bool is_graph)
{
    for (struct index *each = waiting; each < waiting + 2; each++) {
        const union index_value *found = index_find(each, key);
        if (found)
            return is_graph ? found->number : index_remove(each, key).number;
    }
    return 0;
}

/* Returns whether more are queued. */
static bool take_some_launches(void)
{
    LOCKED();
    static struct pending_launch taken[TAKEN_AT_A_TIME];
    pthread_mutex_lock(&queue_lock);
    size_t count = queue.count < TAKEN_AT_A_TIME ? queue.count : TAKEN_AT_A_TIME;
    size_t left = queue.count -= count;
    if (count)
        memcpy(taken, queue.items + left, count * sizeof *taken);
    pthread_mutex_unlock(&queue_lock);

    for (const struct pending_launch *each = taken; each < taken + count; each++) {
        remember(each->is_graph ? replays : launches, each->is_graph ? REPLAYS_KEPT : LAUNCHES_KEPT,
                 each->correlation, (uint64_t)each->event << 32 | each->cell);
        if (each->context)
            remember(contexts, REPLAYS_KEPT, each->correlation, each->context);
    }
    return left;
}

void gpu_time_take_launches(void)
{
    while (take_some_launches())
        sched_yield(); /* A launching thread may be waiting for the lock. */
}

static trace_ref context_after_pause(void)
{
    static THREAD_LOCAL uint64_t last_launch;
    uint64_t now = ticks_now();
    bool is_long = now - last_launch > LOAD(long_pause_ticks);
    last_launch = now;
    if (likely(!is_long) || slow_path_reasons() & SLOW_STACKS || record_lock_is_ours())
        return 0;
    KEEP_CALLER_STATE();
    return context_with_python();
}

static void expect(trace_ref cell, uint32_t event, bool is_graph)
{
    struct pending_launch launch = {this_thread.correlation, cell, event, .is_graph = is_graph};
    if (!launch.correlation)
        return;
    this_thread.correlation = 0;
    launch.context = cell > IGNORED ? context_after_pause() : 0;
    int error_number = errno;
    is_queueing = true;
    pthread_mutex_lock(&queue_lock);
    struct pending_launch *last = vector_push(&queue);
    if (last)
        *last = launch;
    bool is_long = queue.count >= MOST_QUEUED;
    pthread_mutex_unlock(&queue_lock);
    is_queueing = false;
    if (unlikely(is_long))
        take_some_launches();
    errno = error_number;
}

void gpu_time_expect(const uint64_t *count, const void *event, bool is_graph)
{
    expect(count ? record_offset_of(count) / TRACE_ALIGN : 0,
           event ? record_offset_of(event) / TRACE_EVENT_ALIGN : 0, is_graph);
}

void gpu_time_ignore(bool is_graph)
{
    expect(IGNORED, 0, is_graph);
}

/* Looks among the known launches first, and then among the queued ones. Gives zeros for neither. */
static struct pending_launch find_launch(uint32_t correlation)
{
    struct digest key = key_of(correlation);
    for (int attempt = 0; attempt < 2; attempt++) {
        while (attempt && take_some_launches())
            continue;
        for (int is_graph = 0; is_graph < 2; is_graph++) {
            uint64_t value = recall(is_graph ? replays : launches, key, is_graph);
            if (value)
                return (struct pending_launch){correlation, (trace_ref)value, value >> 32,
                                               recall(contexts, key, is_graph), is_graph};
        }
    }
    return (struct pending_launch){0};
}

/* Gives NULL unless so many bytes from there on are in the trace. */
static const void *in_trace(trace_ref ref, size_t size)
{
    size_t offset = (size_t)ref * TRACE_ALIGN;
    return offset >= sizeof(struct trace_header) && offset + size <= record_header()->used
               ? (const char *)record_header() + offset
               : NULL;
}

/* In a full trace a launch's counter may not be a cell, so what follows it is checked. */
static void add_busy_time(const struct abi_kernel *kernel, struct pending_launch launch)
{
    if (!kernel->start)
        return;
    const struct trace_cell *cell = in_trace(launch.cell, sizeof *cell);
    const struct trace_record *stream =
        cell ? in_trace(cell->stream, sizeof *stream + sizeof(struct trace_stream)) : NULL;
    int32_t device = stream && stream->kind == TRACE_STREAM
                         ? ((const struct trace_stream *)(stream + 1))->device
                         : -1;
    idle_gaps_add((struct kernel_run){.start_ns = kernel->start + to_epoch,
                                      .end_ns = kernel->end + to_epoch,
                                      .device = device < 0 ? (int32_t)kernel->device : device,
                                      .cell = cell ? launch.cell : 0,
                                      .context = launch.context
                                                     ?: cell ? cell->context
                                                             : 0,
                                      .is_ignored = launch.cell == IGNORED});
}

/* A replay's kernels share one cell, so their launch configurations help to tell them apart. */
static trace_ref config_in_graph(const struct abi_kernel *kernel)
{
    struct trace_launch_config config = {.shared_bytes = kernel->dynamic_shared};
    memcpy(config.grid, kernel->grid, sizeof config.grid);
    memcpy(config.block, kernel->block, sizeof config.block);
    return defined(TRACE_LAUNCH_CONFIG, &config, sizeof config);
}

static void add_time(const struct abi_kernel *kernel, trace_ref symbol,
                     struct pending_launch launch)
{
    add_busy_time(kernel, launch);
    if (launch.cell == IGNORED)
        return;
    /* define() finds a record by the content that it first had, so the sums may change later. */
    struct trace_gpu_time fresh = {.cell = launch.cell,
                                   .symbol = symbol,
                                   .config = launch.is_graph ? config_in_graph(kernel) : 0,
                                   .min_ns = UINT64_MAX};
    trace_ref ref = define(TRACE_GPU_TIME, &fresh, sizeof fresh);
    if (!ref)
        return;
    struct trace_gpu_time *time = record_body(ref);
    if (!kernel->start || kernel->end < kernel->start) {
        time->unfinished++;
        return;
    }

    uint64_t ns = kernel->end - kernel->start;
    time->min_ns = ns < time->min_ns ? ns : time->min_ns;
    time->max_ns = ns > time->max_ns ? ns : time->max_ns;
    time->total_ns += ns;
    STORE_RELEASE(time->count, time->count + 1);
    if (timeline_is_on())
        timeline_add_gpu((struct trace_gpu_event){.time = ref,
                                                  .launch = launch.event,
                                                  .start_ns = kernel->start + to_epoch,
                                                  .duration_ns = (float)ns,
                                                  .stream = kernel->stream & 0xffffff,
                                                  .device = kernel->device & 0xff});
}

static void add_early(bool is_last_try)
{
    size_t kept = 0;
    for (const struct early *each = early; each < early + early_count; each++) {
        struct pending_launch launch = find_launch(each->kernel.correlation);
        if (launch.cell || is_last_try)
            add_time(&each->kernel, each->symbol, launch);
        else
            early[kept++] = *each;
    }
    early_count = kept;
}

void gpu_time_add(const struct abi_kernel *kernel)
{
    LOCKED();
    struct pending_launch launch = find_launch(kernel->correlation);
    trace_ref symbol = launch.cell == IGNORED ? 0 : define_text(kernel->name);
    if (launch.cell || is_ending) {
        add_time(kernel, symbol, launch);
        return;
    }
    if (early_count == MOST_EARLY)
        add_early(true);
    early[early_count++] = (struct early){*kernel, symbol};
}

void gpu_time_add_early(bool is_last)
{
    LOCKED();
    is_ending |= is_last;
    add_early(is_ending);
}

void gpu_time_after_flush(bool has_everything)
{
    STORE(long_pause_ticks, ticks_of_ns(LONG_PAUSE_NS));
    gpu_time_take_launches();
    idle_gaps_publish(has_everything ? UINT64_MAX : clock_ns(CLOCK_REALTIME) - SECOND_NS / 2);
}

static enum trace_memcpy_memory memory_of(uint8_t kind)
{
#define X(theirs, number, ours) \
    if (kind == (number))       \
        return TRACE_MEMORY_##ours;
    ABI_MEMORY_KINDS(X)
#undef X
    return TRACE_MEMORY_UNKNOWN;
}

void gpu_time_add_memcpy(const struct abi_memcpy *copy)
{
#define X(theirs, number, ours) [number] = TRACE_MEMCPY_##ours,
    static const uint8_t directions[UINT8_MAX + 1] = {ABI_MEMCPY_KINDS(X)};
#undef X
    enum trace_memcpy_memory from = memory_of(copy->source);
    enum trace_memcpy_memory to = memory_of(copy->destination);
    struct trace_memcpy_time fresh = {directions[copy->direction], .memory = from < to ? from : to};
    LOCKED();
    trace_ref ref = define(TRACE_MEMCPY_TIME, &fresh, sizeof fresh);
    if (!ref || !copy->start || copy->end < copy->start)
        return;
    struct trace_memcpy_time *time = record_body(ref);
    time->bytes += copy->bytes;
    time->total_ns += copy->end - copy->start;
    STORE_RELEASE(time->count, time->count + 1);
}
