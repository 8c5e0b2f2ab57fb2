#include "record/timing/cupti.h"

#include "record/core/caller_state.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "record/core/state.h"
#include "record/timing/cupti_abi.h"
#include "record/timing/gpu_time.h"

#include <sched.h>
#include <stdlib.h>

/* About 5,000 kernels: a kill loses what is in it. */
enum {
    BUFFER_BYTES = 1 << 20
};

static struct {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a parameter list */
#define X(field, symbol, parameters) int(*field) parameters;
    ABI_FUNCTIONS(X)
#undef X
} cupti;

static enum turn {
    NOT_YET,
    CHANGING,
    OURS,
    OVER
} turn;
static THREAD_LOCAL bool is_changing; /* CUPTI may call its own functions through our hooks */
static void *subscriber;

static bool change_turn(enum turn from, enum turn to)
{
    return __atomic_compare_exchange_n(&turn, &from, to, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

static void on_callback(void *user, uint32_t domain, uint32_t id, const void *data)
{
    (void)user;
    (void)id;
    if (domain == ABI_DOMAIN_DRIVER)
        this_thread.correlation = ((const struct abi_callback *)data)->correlation;
    else if (gpu_time_can_take_records())
        cupti.flush(0); /* records that are still on the device would go with their context */
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    KEEP_CALLER_STATE();
    *buffer = malloc(BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
}

static void take_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
    (void)context;
    (void)stream;
    (void)size;
    KEEP_CALLER_STATE();
    for (void *record = NULL; used && cupti.next_record(buffer, used, &record) == 0;)
        if (((const struct abi_kernel *)record)->kind == ABI_KIND_CONCURRENT_KERNEL)
            gpu_time_add(record);
    gpu_time_settle(false);
    free(buffer);
}

static void enable_callbacks(void)
{
#define X(function, id) id,
    static const uint32_t launches[] = {ABI_LAUNCH_CALLBACKS(X)};
#undef X
    for (size_t i = 0; i < sizeof launches / sizeof *launches; i++)
        cupti.enable_callback(1, subscriber, ABI_DOMAIN_DRIVER, launches[i]);
    cupti.enable_callback(1, subscriber, ABI_DOMAIN_RESOURCE, ABI_CONTEXT_DESTROY_STARTING);
}

/* Takes in the times of finished kernels, and the rest as untimed. */
static void finish(void)
{
    KEEP_CALLER_STATE();
    if (__atomic_load_n(&turn, __ATOMIC_ACQUIRE) != OURS || !gpu_time_can_take_records())
        return;
    cupti.flush(ABI_FLUSH_FORCED);
    gpu_time_settle(true);
}

/* Both give 0, or why there will be no GPU time. */
static enum trace_gap find_functions(cupti_finder *find)
{
    /* nsys and ncu come in this way, with a CUPTI of their own. */
    if (variable_text("CUDA_INJECTION64_PATH"))
        return TRACE_GAP_CUPTI_TAKEN;
    bool found = true;
#define X(field, symbol, parameters) found = found && (cupti.field = find(symbol));
    ABI_FUNCTIONS(X)
#undef X
    return found ? 0 : TRACE_GAP_CUPTI_MISSING;
}

static enum trace_gap claim(void)
{
    uint32_t version = 0;
    if (cupti.version(&version) != 0 || version < ABI_OLDEST_VERSION ||
        version >= ABI_FIRST_UNKNOWN_VERSION)
        return TRACE_GAP_CUPTI_FAILED;

    /* A second owner of the buffers gets no error, but a second subscriber does. */
    int result = cupti.subscribe(&subscriber, on_callback, NULL);
    if (result != 0)
        return result == ABI_ERROR_MULTIPLE_SUBSCRIBERS ? TRACE_GAP_CUPTI_TAKEN
                                                        : TRACE_GAP_CUPTI_FAILED;
    uint64_t its_time = 0;
    gpu_time_begin(cupti.timestamp(&its_time) == 0 ? clock_now_ns() - its_time : 0);
    enable_callbacks();
    if (cupti.offer_buffers(give_buffer, take_buffer) != 0 ||
        cupti.enable(ABI_KIND_CONCURRENT_KERNEL) != 0) {
        gpu_time_end();
        cupti.unsubscribe(subscriber);
        return TRACE_GAP_CUPTI_FAILED;
    }
    /* Handlers run last to first, so this comes before CUPTI's own. */
    atexit(finish);
    return 0;
}

void cupti_start(cupti_finder *find)
{
    if (is_changing || !process_setting(SETTING_GPU_TIME) || !process_record() ||
        LOAD(turn) != NOT_YET)
        return;
    KEEP_CALLER_STATE();
    is_changing = true;
    /* Before the turn changes: this may wait for a library whose constructor waits for the turn. */
    enum trace_gap gap = find_functions(find);
    bool is_our_try = change_turn(NOT_YET, CHANGING);
    if (is_our_try && !gap)
        gap = claim();
    is_changing = false;
    if (!is_our_try)
        return;
    note_gap(gap);
    change_turn(CHANGING, gap ? OVER : OURS);
}

void cupti_yield(void)
{
    if (is_changing || !process_setting(SETTING_GPU_TIME))
        return;
    KEEP_CALLER_STATE();
    while (__atomic_load_n(&turn, __ATOMIC_ACQUIRE) != OVER) {
        if (change_turn(NOT_YET, OVER)) {
            note_gap(TRACE_GAP_CUPTI_TAKEN);
        } else if (change_turn(OURS, CHANGING)) {
            is_changing = true;
            cupti.disable(ABI_KIND_CONCURRENT_KERNEL);
            /* Every buffer of ours must be back before the next client gets it. */
            cupti.flush(ABI_FLUSH_FORCED);
            gpu_time_settle(true);
            cupti.unsubscribe(subscriber);
            gpu_time_end();
            is_changing = false;
            note_gap(TRACE_GAP_CUPTI_YIELDED);
            change_turn(CHANGING, OVER);
        } else {
            sched_yield();
        }
    }
}

/* CUPTI's thread is not in a forked child. */
void cupti_forget(void)
{
    if (turn != NOT_YET) {
        turn = OVER;
        gpu_time_end();
    }
}
