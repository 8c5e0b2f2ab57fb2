#include "record/timing/gpu_time.h"

#include "base/vector.h"
#include "record/core/define.h"
#include "record/timing/timeline.h"

#include <errno.h>
#include <pthread.h>

/* Old expectations are dropped: those of replays, since we do not know how many records one gives,
 * and, much later, those whose record CUPTI lost. */
enum {
    REPLAYS_KEPT = 1 << 17,
    LAUNCHES_KEPT = 1 << 22,
    MOST_ARRIVALS = 1 << 16,
    MOST_EARLY = 256,
    IGNORED = 1
};

struct expectation {
    uint32_t correlation;
    trace_ref cell;
    uint32_t event;
    bool is_graph;
};

typedef VECTOR(struct expectation) expectation_list;

/* Launching threads only append here, so that they never wait for a buffer to be worked through. */
static pthread_mutex_t arrivals_lock = PTHREAD_MUTEX_INITIALIZER;
static expectation_list arrivals;
static THREAD_LOCAL volatile bool is_arriving;

/* Under the recorder's lock: from a correlation id to its event, and below that its cell. */
TABLE static struct index launches[2], replays[2]; /* the newer, and the older */
static uint64_t to_epoch;

/* A record can overtake the thread that launched it, and then waits here. Under the same lock. */
static struct early {
    struct abi_kernel kernel;
    trace_ref symbol;
} early[MOST_EARLY];
static size_t early_count;
static bool is_ending;

void gpu_time_begin(uint64_t to_epoch_ns)
{
    to_epoch = to_epoch_ns;
    __atomic_fetch_or(&shared_state.detour, DETOUR_GPU_TIME, __ATOMIC_SEQ_CST);
}

bool gpu_time_can_take_records(void)
{
    return !is_arriving && !record_lock_is_ours();
}

void gpu_time_end(void)
{
    __atomic_fetch_and(&shared_state.detour, ~(uint32_t)DETOUR_GPU_TIME, __ATOMIC_SEQ_CST);
}

static struct digest key_of(uint32_t correlation)
{
    return (struct digest){.low = 1, .high = digest_mix(correlation, 1) >> 32 << 32 | correlation};
}

/* Needs the recorder's lock. */
static void take_in_arrivals(void)
{
    pthread_mutex_lock(&arrivals_lock);
    expectation_list taken = arrivals;
    arrivals = (expectation_list){0};
    pthread_mutex_unlock(&arrivals_lock);

    vector_each(each, &taken) {
        struct index *waiting = each->is_graph ? replays : launches;
        if (waiting->count >= (each->is_graph ? REPLAYS_KEPT : LAUNCHES_KEPT)) {
            index_free(&waiting[1]);
            waiting[1] = waiting[0];
            waiting[0] = (struct index){0};
        }
        union index_value *value = index_add(waiting, key_of(each->correlation));
        if (value)
            value->number = (uint64_t)each->event << 32 | each->cell;
    }
    free(taken.items);
}

static void expect(trace_ref cell, uint32_t event, bool is_graph)
{
    struct expectation expectation = {this_thread.correlation, cell, event, is_graph};
    if (!expectation.correlation)
        return;
    this_thread.correlation = 0;
    int error_number = errno;
    is_arriving = true;
    pthread_mutex_lock(&arrivals_lock);
    struct expectation *last = vector_push(&arrivals);
    if (last)
        *last = expectation;
    bool is_long = arrivals.count >= MOST_ARRIVALS;
    pthread_mutex_unlock(&arrivals_lock);
    is_arriving = false;
    if (unlikely(is_long)) {
        LOCKED();
        take_in_arrivals();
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

static bool find_expectation(struct expectation *expectation)
{
    struct digest key = key_of(expectation->correlation);
    for (size_t i = 0; i < 4; i++) {
        bool is_graph = i % 2;
        struct index *holder = &(is_graph ? replays : launches)[i / 2];
        const union index_value *value = index_find(holder, key);
        if (!value)
            continue;
        *expectation = (struct expectation){expectation->correlation, (trace_ref)value->number,
                                            value->number >> 32, is_graph};
        if (!is_graph)
            index_remove(holder, key);
        return true;
    }
    return false;
}

static struct expectation expectation_of(uint32_t correlation)
{
    struct expectation expectation = {.correlation = correlation};
    if (!find_expectation(&expectation)) {
        take_in_arrivals();
        find_expectation(&expectation);
    }
    return expectation;
}

/* A replay's kernels share one cell, so their shapes help to tell its entries apart. */
static trace_ref shape_in_graph(const struct abi_kernel *kernel)
{
    struct trace_shape shape = {.shared_bytes = kernel->dynamic_shared};
    memcpy(shape.grid, kernel->grid, sizeof shape.grid);
    memcpy(shape.block, kernel->block, sizeof shape.block);
    return defined(TRACE_SHAPE, &shape, sizeof shape);
}

static void add_time(const struct abi_kernel *kernel, trace_ref symbol, struct expectation expected)
{
    if (expected.cell == IGNORED)
        return;
    /* A record's first body stays its key, while its sums change. */
    struct trace_gpu_time fresh = {.cell = expected.cell,
                                   .symbol = symbol,
                                   .shape = expected.is_graph ? shape_in_graph(kernel) : 0,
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
    __atomic_store_n(&time->count, time->count + 1, __ATOMIC_RELEASE);
    if (timeline_is_on())
        timeline_add_gpu((struct trace_gpu_event){.time = ref,
                                                  .launch = expected.event,
                                                  .start_ns = kernel->start + to_epoch,
                                                  .duration_ns = (float)ns,
                                                  .stream = kernel->stream & 0xffffff,
                                                  .device = kernel->device & 0xff});
}

static void settle_early(bool for_good)
{
    size_t kept = 0;
    for (const struct early *each = early; each < early + early_count; each++) {
        struct expectation expected = expectation_of(each->kernel.correlation);
        if (expected.cell || for_good)
            add_time(&each->kernel, each->symbol, expected);
        else
            early[kept++] = *each;
    }
    early_count = kept;
}

void gpu_time_add(const struct abi_kernel *kernel)
{
    LOCKED();
    struct expectation expected = expectation_of(kernel->correlation);
    if (expected.cell == IGNORED)
        return;
    trace_ref symbol = define_text(kernel->name);
    if (expected.cell || is_ending) {
        add_time(kernel, symbol, expected);
        return;
    }
    if (early_count == MOST_EARLY)
        settle_early(true);
    early[early_count++] = (struct early){*kernel, symbol};
}

void gpu_time_settle(bool is_last)
{
    LOCKED();
    is_ending |= is_last;
    settle_early(is_ending);
}
