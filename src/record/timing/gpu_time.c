/* Matches CUPTI's kernel records with counted launches, and adds their times to the trace. */
#include "record/timing/gpu_time.h"

#include "base/vector.h"
#include "record/core/define.h"
#include "record/timing/timeline.h"

#include <errno.h>
#include <pthread.h>

/* Old pending launches are dropped: graph replays, since we do not know how many records one gives,
 * and much later the kernel launches whose record CUPTI lost. */
enum {
    REPLAYS_KEPT = 1 << 17,
    LAUNCHES_KEPT = 1 << 22,
    MOST_QUEUED = 1 << 16,
    MOST_EARLY = 256,
    IGNORED = 1
};

struct pending_launch {
    uint32_t correlation;
    trace_ref cell;
    uint32_t event;
    bool is_graph;
};

typedef VECTOR(struct pending_launch) launch_queue;

/* Launching threads only append here, so that they never wait while a buffer is processed. */
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static launch_queue queue;
static THREAD_LOCAL volatile bool is_queueing;

/* These map a correlation id to its event (high 32 bits) and cell, under the recorder's lock. */
TABLE static struct index launches[2], replays[2]; /* the newer, and the older */
static uint64_t to_epoch;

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

/* Needs the recorder's lock. */
static void drain_queue(void)
{
    pthread_mutex_lock(&queue_lock);
    launch_queue taken = queue;
    queue = (launch_queue){0};
    pthread_mutex_unlock(&queue_lock);

    vector_each(each, &taken) {
        struct index *waiting = each->is_graph ? replays : launches;
        if (waiting->count >= (each->is_graph ? REPLAYS_KEPT : LAUNCHES_KEPT)) {
            index_free(&waiting[1]);
            waiting[1] = waiting[0];
            waiting[0] = (struct index){0};
        }
        remember_number(waiting, key_of(each->correlation),
                        (uint64_t)each->event << 32 | each->cell);
    }
    free(taken.items);
}

static void expect(trace_ref cell, uint32_t event, bool is_graph)
{
    struct pending_launch launch = {this_thread.correlation, cell, event, is_graph};
    if (!launch.correlation)
        return;
    this_thread.correlation = 0;
    int error_number = errno;
    is_queueing = true;
    pthread_mutex_lock(&queue_lock);
    struct pending_launch *last = vector_push(&queue);
    if (last)
        *last = launch;
    bool is_long = queue.count >= MOST_QUEUED;
    pthread_mutex_unlock(&queue_lock);
    is_queueing = false;
    if (unlikely(is_long)) {
        LOCKED();
        drain_queue();
    }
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
        if (attempt)
            drain_queue();
        for (size_t i = 0; i < 4; i++) {
            bool is_graph = i % 2;
            struct index *holder = &(is_graph ? replays : launches)[i / 2];
            const union index_value *found = index_find(holder, key);
            if (!found)
                continue;
            uint64_t value = is_graph ? found->number : index_remove(holder, key).number;
            return (struct pending_launch){correlation, (trace_ref)value, value >> 32, is_graph};
        }
    }
    return (struct pending_launch){0};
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
    if (launch.cell == IGNORED)
        return;
    trace_ref symbol = define_text(kernel->name);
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
