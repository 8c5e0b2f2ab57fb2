/* Subscribes to CUPTI, passes its records on, and gives it up for another client. */
#include "record/timing/cupti.h"

#include "record/core/caller_state.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "record/core/timer.h"
#include "record/timing/cupti_abi.h"
#include "record/timing/flusher.h"
#include "record/timing/gpu_time.h"

#include <sched.h>
#include <stdlib.h>

/* CUPTI keeps a buffer until all its kernels have finished. On a GPU that is never idle, only a
 * full buffer gets there. So a buffer takes about as many records as the GPU gets through in
 * BUFFER_NS, and never many, since the next kernels may be much slower. */
enum {
    BUFFER_NS = 200000000,
    FEWEST_RECORDS = 2,
    FIRST_RECORDS = 8,
    MOST_RECORDS = 256,
    MOST_SMALL_BUFFERS = 1024, /* out at one time; this bounds the memory that they waste */
    RECORD_BYTES = 256,
    FEWEST_BYTES = 8192
};

static struct {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a parameter list */
#define X(field, symbol, parameters) int(*field) parameters;
    ABI_FUNCTIONS(X)
    ABI_V2_FUNCTIONS(X)
#undef X
} cupti;

static enum state {
    NOT_STARTED,
    CHANGING,
    RUNNING,
    STOPPED
} state;
static THREAD_LOCAL bool is_changing; /* CUPTI may call its own functions through our hooks */
static void *subscriber;
static bool is_exiting;
/* Once a client has used version 1, CUPTI rejects version 2 for good. After version 2, the next
 * client may use either. */
static bool uses_v2;
static uint64_t records_per_buffer = FIRST_RECORDS;
static uint32_t buffers_out;

static bool enable(uint32_t kind)
{
    return (uses_v2 ? cupti.enable_v2(subscriber, kind, NULL) : cupti.enable(kind)) == 0;
}

static bool disable(uint32_t kind)
{
    return (uses_v2 ? cupti.disable_v2(subscriber, kind, NULL) : cupti.disable(kind)) == 0;
}

static bool next_record(uint8_t *buffer, size_t used, void **record)
{
    return (uses_v2 ? cupti.next_record_v2(subscriber, buffer, used, record)
                    : cupti.next_record(buffer, used, record)) == 0;
}

static void on_callback(UNUSED void *user, uint32_t domain, UNUSED uint32_t id, const void *data)
{
    if (domain == ABI_DOMAIN_DRIVER)
        this_thread.correlation = ((const struct abi_callback *)data)->correlation;
}

void cupti_flush(void)
{
    /* At exit the runtime releases its contexts after CUPTI has shut down. */
    if (LOAD_ACQUIRE(state) != RUNNING || LOAD(is_exiting) || !gpu_time_can_take_records())
        return;
    KEEP_CALLER_STATE();
    cupti.flush(0);
}

static void flush_periodically(void)
{
    if (LOAD_ACQUIRE(state) != RUNNING)
        return;
    is_changing = true;
    cupti.flush(0);
    is_changing = false;
    gpu_time_after_flush(!LOAD_ACQUIRE(buffers_out));
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    KEEP_CALLER_STATE();
    *most_records =
        LOAD(buffers_out) < MOST_SMALL_BUFFERS ? LOAD(records_per_buffer) : MOST_RECORDS;
    size_t bytes = FEWEST_BYTES + *most_records * RECORD_BYTES;
    *buffer = malloc(bytes);
    *size = *buffer ? bytes : 0;
    __atomic_fetch_add(&buffers_out, *buffer != NULL, __ATOMIC_RELAXED);
}

/* The finished records of one buffer. */
struct buffer_span {
    uint64_t records, start, end;
};

static void extend(struct buffer_span *span, uint64_t start, uint64_t end)
{
    if (!start || end < start)
        return;
    span->start = span->records++ && span->start < start ? span->start : start;
    span->end = span->end > end ? span->end : end;
}

/* A few fast kernels say little about the next ones, so buffers grow in steps. */
static void size_next_buffers(struct buffer_span span)
{
    uint64_t most = LOAD(records_per_buffer);
    most = most > 4 * span.records ? most : 4 * span.records;
    most = most < MOST_RECORDS ? most : MOST_RECORDS;
    uint64_t records = span.records * BUFFER_NS / (span.end - span.start ?: 1);
    records = records > FEWEST_RECORDS ? records : FEWEST_RECORDS;
    if (span.records)
        STORE(records_per_buffer, records < most ? records : most);
}

static void take_buffer(UNUSED void *context, UNUSED uint32_t stream, uint8_t *buffer,
                        UNUSED size_t size, size_t used)
{
    KEEP_CALLER_STATE();
    if (used)
        timer_check(ticks_now());
    gpu_time_take_launches();
    struct buffer_span span = {0};
    for (void *record = NULL; used && next_record(buffer, used, &record);) {
        const struct abi_kernel *kernel = record;
        const struct abi_memcpy *copy = record;
        if (copy->kind == ABI_KIND_CONCURRENT_KERNEL) {
            gpu_time_add(kernel);
            extend(&span, kernel->start, kernel->end);
        } else if (copy->kind == ABI_KIND_MEMCPY || copy->kind == ABI_KIND_PEER_MEMCPY) {
            gpu_time_add_memcpy(copy);
            extend(&span, copy->start, copy->end);
        }
    }
    gpu_time_add_early(false);
    size_next_buffers(span);
    __atomic_fetch_sub(&buffers_out, buffer != NULL, __ATOMIC_RELEASE);
    free(buffer);
}

static void give_buffer_v2(uint8_t **buffer, size_t *size, size_t *most_records, UNUSED void *info)
{
    give_buffer(buffer, size, most_records);
}

static void take_buffer_v2(uint8_t *buffer, size_t size, size_t used, UNUSED void *info)
{
    take_buffer(NULL, 0, buffer, size, used);
}

static void flush_last_records(void)
{
    cupti.flush(ABI_FLUSH_FORCED);
    gpu_time_add_early(true);
    gpu_time_after_flush(true);
}

static void enable_callbacks(void)
{
#define X(function, id) id,
    static const uint32_t launches[] = {ABI_LAUNCH_CALLBACKS(X)};
#undef X
    for (size_t i = 0; i < sizeof launches / sizeof *launches; i++)
        cupti.enable_callback(1, subscriber, ABI_DOMAIN_DRIVER, launches[i]);
}

/* Records the times of finished kernels at exit, and counts the others as unfinished. */
static void finish(void)
{
    KEEP_CALLER_STATE();
    STORE(is_exiting, true);
    flusher_stop();
    if (LOAD_ACQUIRE(state) != RUNNING || !gpu_time_can_take_records())
        return;
    flusher_wait();
    flush_last_records();
}

/* Both give 0, or why there will be no GPU time. */
static enum trace_gap find_functions(cupti_finder *find)
{
    /* nsys and ncu set this variable, and bring their own CUPTI. */
    if (variable_text("CUDA_INJECTION64_PATH"))
        return TRACE_GAP_CUPTI_TAKEN;
    bool found = true;
#define X(field, symbol, parameters) found = found && (cupti.field = find(symbol));
    ABI_FUNCTIONS(X)
    if (!found)
        return TRACE_GAP_CUPTI_MISSING;
    ABI_V2_FUNCTIONS(X)
#undef X
    STORE(uses_v2, found);
    return 0;
}

static enum trace_gap subscribe(void)
{
    uint32_t version = 0;
    if (cupti.version(&version) != 0 || version < ABI_OLDEST_VERSION ||
        version >= ABI_FIRST_UNKNOWN_VERSION)
        return TRACE_GAP_CUPTI_FAILED;

    /* Subscribing detects another client. Registering buffer callbacks would not fail. */
    int result = uses_v2 ? cupti.subscribe_v2(&subscriber, on_callback, NULL, NULL)
                         : cupti.subscribe(&subscriber, on_callback, NULL);
    if (result != 0)
        return result == ABI_ERROR_MULTIPLE_SUBSCRIBERS ? TRACE_GAP_CUPTI_TAKEN
                                                        : TRACE_GAP_CUPTI_FAILED;
    uint64_t its_time = 0;
    result = uses_v2 ? cupti.timestamp_v2(subscriber, &its_time) : cupti.timestamp(&its_time);
    gpu_time_begin(result == 0 ? clock_ns(CLOCK_REALTIME) - its_time : 0);
    enable_callbacks();
    result = uses_v2 ? cupti.offer_buffers_v2(subscriber, give_buffer_v2, take_buffer_v2)
                     : cupti.offer_buffers(give_buffer, take_buffer);
    if (result != 0 || !enable(ABI_KIND_CONCURRENT_KERNEL)) {
        slow_path_remove(SLOW_GPU_TIME);
        cupti.unsubscribe(subscriber);
        return TRACE_GAP_CUPTI_FAILED;
    }
    if (enable(ABI_KIND_MEMCPY))
        gpu_time_add_memcpy(&(struct abi_memcpy){0});
    enable(ABI_KIND_PEER_MEMCPY);
    /* Handlers run last to first, so this comes before CUPTI's own. */
    atexit(finish);
    flusher_start(flush_periodically);
    return 0;
}

void cupti_start(cupti_finder *find)
{
    if (is_changing || !process_setting(SETTING_GPU_TIME) || !process_record() ||
        LOAD(state) != NOT_STARTED)
        return;
    KEEP_CALLER_STATE();
    is_changing = true;
    /* This comes before CHANGING, since dlopen may wait for a constructor in cupti_yield. */
    enum trace_gap gap = find_functions(find);
    bool is_our_try = STORE_IF(state, NOT_STARTED, CHANGING);
    if (is_our_try && !gap)
        gap = subscribe();
    is_changing = false;
    if (!is_our_try)
        return;
    note_gap(gap);
    STORE_IF(state, CHANGING, gap ? STOPPED : RUNNING);
}

void cupti_yield(void)
{
    if (is_changing || !process_setting(SETTING_GPU_TIME))
        return;
    KEEP_CALLER_STATE();
    while (LOAD_ACQUIRE(state) != STOPPED) {
        if (STORE_IF(state, NOT_STARTED, STOPPED)) {
            note_gap(TRACE_GAP_CUPTI_TAKEN);
        } else if (STORE_IF(state, RUNNING, CHANGING)) {
            is_changing = true;
            flusher_stop();
            flusher_wait();
            disable(ABI_KIND_CONCURRENT_KERNEL);
            disable(ABI_KIND_MEMCPY);
            disable(ABI_KIND_PEER_MEMCPY);
            /* Every buffer of ours must be back before the next client gets it. */
            flush_last_records();
            cupti.unsubscribe(subscriber);
            slow_path_remove(SLOW_GPU_TIME);
            is_changing = false;
            note_gap(TRACE_GAP_CUPTI_YIELDED);
            STORE_IF(state, CHANGING, STOPPED);
        } else {
            sched_yield();
        }
    }
}

/* Neither CUPTI's thread nor ours is in a forked child. */
void cupti_after_fork(void)
{
    flusher_after_fork();
    if (state != NOT_STARTED) {
        state = STOPPED;
        slow_path_remove(SLOW_GPU_TIME);
    }
}
