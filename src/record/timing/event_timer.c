/* Times single launches with a pair of CUDA events.
 * On an idle GPU, the events would also time the launch's way there. So a "gate" kernel first
 * keeps the stream busy for some microseconds. It waits for nothing but the GPU's own clock. */
#include "record/timing/event_timer.h"

#include "record/core/clock.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "record/cuda/driver.h"
#include "record/cuda/streams.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_CONTEXTS = 64,
    MOST_TIMINGS = 128,
    BASELINES = 15,
    FIRST_BASELINES = 5,
    TIMINGS_PER_BASELINE = 64,
    BASELINE_GATE_NS = 40000,
    /* With this time for an empty kernel, tiny kernels agree best with CUPTI on an H200. */
    EMPTY_KERNEL_NS = 480,
    /* This is what the events usually read for an empty kernel. */
    USUAL_BASELINE_NS = 3000,
    /* A launch that came too late for the gate still counts if that makes little difference. */
    LATE_LAUNCH_RATIO = 20,
};

static const char kernels_ptx[] = ".version 6.0\n.target sm_50\n.address_size 64\n"
                                  ".visible .entry kprof_empty() { ret; }\n"
                                  ".visible .entry kprof_gate(.param .u64 ns) {\n"
                                  "  .reg .u64 until, now; .reg .u32 turns; .reg .pred again;\n"
                                  "  ld.param.u64 until, [ns];\n"
                                  "  mov.u64 now, %globaltimer;\n"
                                  "  add.u64 until, until, now;\n"
                                  "  mov.u32 turns, 0;\n"
                                  "spin:\n"
                                  "  mov.u64 now, %globaltimer;\n"
                                  "  add.u32 turns, turns, 1;\n"
                                  "  setp.lt.u64 again, now, until;\n"
                                  "  setp.lt.and.u32 again, turns, 50000, again;\n"
                                  "  @again bra spin;\n"
                                  "  ret;\n"
                                  "}\n";

struct timing {
    enum {
        FREE,
        IN_USE,
        PENDING
    } state;
    CUevent start, end;
    uint64_t started_ns;
    uint64_t least_ns;          /* a shorter time is dropped */
    struct timed_launch launch; /* a baseline has no cell */
};

/* Its handles are used only while the driver says that this very context is current. So they are
 * never used after the context is destroyed. */
struct timed_context {
    unsigned long long id; /* plus one, since 0 marks a free entry */
    CUcontext handle;
    enum {
        NOT_LOADED,
        LOADING,
        LOADED,
        UNLOADABLE
    } kernels;
    CUfunction gate, empty;
    uint32_t started, baseline_count, baselines[BASELINES];
    uint32_t used_timings;
    uint64_t next_load_ns;
    struct timing timings[MOST_TIMINGS];
};

static struct timed_context *contexts[MOST_CONTEXTS];
static uint32_t pending;

void event_timer_after_fork(void)
{
    for (size_t i = 0; i < MOST_CONTEXTS && contexts[i]; i++)
        *contexts[i] = (struct timed_context){0};
    pending = 0;
    slow_path_remove(SLOW_LOADING_GATE);
}

/* While this is in scope, our calls are not counted, and cannot break another thread's capture. */
struct own_calls {
    CUstreamCaptureMode mode;
    bool is_allowed, was_own;
};

static struct own_calls own_calls_begin(void)
{
    struct own_calls calls = {CU_STREAM_CAPTURE_MODE_RELAXED, .was_own = this_thread.is_own_call};
    /* guard: no-sample-in-capture */
    calls.is_allowed =
        slow_path_reasons() < SLOW_CAPTURE && ASK(exchange_capture_mode, &calls.mode);
    this_thread.is_own_call = true;
    return calls;
}

static void own_calls_end(struct own_calls *calls)
{
    if (calls->is_allowed)
        ASK(exchange_capture_mode, &calls->mode);
    this_thread.is_own_call = calls->was_own;
}

#define OWN_CALLS(name) \
    __attribute__((cleanup(own_calls_end))) struct own_calls name = own_calls_begin()

/* A context that has the handle of an earlier one takes its entry, since that one is gone. */
static struct timed_context *add_context(CUcontext handle, unsigned long long id)
{
    LOCKED();
    size_t i = 0;
    while (i < MOST_CONTEXTS && contexts[i] && contexts[i]->id && contexts[i]->handle != handle)
        i++;
    if (i < MOST_CONTEXTS && !contexts[i])
        STORE_RELEASE(contexts[i], calloc(1, sizeof **contexts));
    struct timed_context *context = i < MOST_CONTEXTS ? contexts[i] : NULL;
    if (!context || context->id == id)
        return context;
    for (size_t each = 0; each < context->used_timings; each++)
        __atomic_fetch_sub(&pending, context->timings[each].state == PENDING, __ATOMIC_RELAXED);
    memset(&context->handle, 0, sizeof *context - offsetof(struct timed_context, handle));
    context->handle = handle;
    STORE_RELEASE(context->id, id);
    return context;
}

static struct timed_context *current_context(CUcontext *handle, bool may_add)
{
    unsigned long long id;
    if (!ASK(current_context, handle) || !*handle || !ASK(context_id, *handle, &id))
        return NULL;
    for (size_t i = 0; i < MOST_CONTEXTS && LOAD_ACQUIRE(contexts[i]); i++)
        if (LOAD_ACQUIRE(contexts[i]->id) == id + 1)
            return contexts[i];
    return may_add ? add_context(*handle, id + 1) : NULL;
}

static bool is_idle(CUcontext handle, CUevent event)
{
    /* Before CUDA 12.5 we know that only at the process's first launch. */
    if (!LOAD(driver.record_context_event))
        return process_setting(SETTING_SAMPLE) && !LOAD(contexts[0]->started);
    if (!ASK(record_context_event, handle, event))
        return false;
    for (uint64_t until = clock_ns(CLOCK_MONOTONIC) + 100000; clock_ns(CLOCK_MONOTONIC) < until;)
        if (ASK(query_event, event))
            return true;
    return false;
}

/* A load may wait for all kernels of the context, and one of those may be waiting for the launch
 * that we hold up. So we load only into an idle context, and let other threads' launches wait. */
static void load_kernels(struct timed_context *context, CUcontext handle, CUevent event)
{
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    if (now < LOAD(context->next_load_ns) || !STORE_IF(context->kernels, NOT_LOADED, LOADING))
        return;
    bool is_loading =
        !(__atomic_fetch_or(&shared_state.slow_path, SLOW_LOADING_GATE, __ATOMIC_SEQ_CST) &
          SLOW_LOADING_GATE);
    int result = NOT_LOADED;
    CUmodule module;
    /* guard: load-gate-when-idle */
    if (is_loading && slow_path_reasons() < SLOW_CAPTURE && is_idle(handle, event))
        result = ASK(load_module, &module, kernels_ptx) &&
                         ASK(get_function, &context->gate, module, "kprof_gate") &&
                         ASK(get_function, &context->empty, module, "kprof_empty")
                     ? LOADED
                     : UNLOADABLE;
    if (is_loading)
        slow_path_remove(SLOW_LOADING_GATE);
    STORE(context->next_load_ns, now + SECOND_NS / 20);
    STORE_RELEASE(context->kernels, result);
}

static struct timing *take_timing(struct timed_context *context)
{
    for (uint32_t i = 0; i < MOST_TIMINGS; i++) {
        struct timing *timing = &context->timings[i];
        if (LOAD(timing->state) != FREE || !STORE_IF(timing->state, FREE, IN_USE))
            continue;
        STORE_MAX(context->used_timings, i + 1);
        if ((timing->start || ASK(create_event, &timing->start, CU_EVENT_DEFAULT)) &&
            (timing->end || ASK(create_event, &timing->end, CU_EVENT_DEFAULT)))
            return timing;
        STORE_RELEASE(timing->state, FREE);
        break;
    }
    return NULL;
}

static bool launch(CUfunction kernel, CUstream stream, void *argument)
{
    return ASK(launch, kernel, 1, 1, 1, 1, 1, 1, 0, stream, argument ? &argument : NULL, NULL);
}

static bool start(struct timed_context *context, struct timing *timing, CUstream stream,
                  uint64_t gate_ns)
{
    if (gate_ns && LOAD_ACQUIRE(context->kernels) == LOADED)
        launch(context->gate, stream, &gate_ns);
    timing->started_ns = clock_ns(CLOCK_MONOTONIC);
    return ASK(record_event, timing->start, stream);
}

static bool stop(struct timing *timing, CUstream stream)
{
    __typeof__(driver.query_event) query = LOAD(driver.query_event);
    bool has_end = ASK(record_event, timing->end, stream);
    bool was_in_time = query && query(timing->start) == CUDA_ERROR_NOT_READY;
    timing->least_ns = !has_end ? UINT64_MAX
                       : was_in_time
                           ? 0
                           : LATE_LAUNCH_RATIO * (clock_ns(CLOCK_MONOTONIC) - timing->started_ns);
    return was_in_time;
}

static void release(struct timing *timing, bool is_wanted)
{
    is_wanted &= timing->least_ns != UINT64_MAX;
    __atomic_fetch_add(&pending, is_wanted, __ATOMIC_RELAXED);
    STORE_RELEASE(timing->state, is_wanted ? PENDING : FREE);
}

/* The baseline is what the events read for an empty kernel. It follows the GPU's clock speed. */
static void time_baseline(struct timed_context *context, CUstream stream)
{
    struct timing *timing = take_timing(context);
    if (!timing)
        return;
    timing->launch = (struct timed_launch){0};
    release(timing, start(context, timing, stream, BASELINE_GATE_NS) &&
                        launch(context->empty, stream, NULL) && stop(timing, stream));
}

struct timing *event_timer_start(CUstream stream, uint64_t gate_ns)
{
    OWN_CALLS(calls);
    CUcontext handle;
    CUcontext owner;
    /* No hook may have seen a capture begin, and the gate must not get into the program's graph. */
    struct timed_context *context =
        calls.is_allowed && !driver_says_capturing(stream) ? current_context(&handle, true) : NULL;
    /* An event can only be recorded in a stream of its own context. */
    if (!context || !ASK(stream_context, stream, &owner) || owner != handle)
        return NULL;
    struct timing *timing = take_timing(context);
    if (!timing)
        return NULL;
    if (gate_ns && LOAD(context->kernels) == NOT_LOADED)
        load_kernels(context, handle, timing->start);
    uint32_t started = __atomic_add_fetch(&context->started, 1, __ATOMIC_RELAXED);
    if (LOAD_ACQUIRE(context->kernels) == LOADED &&
        (started % TIMINGS_PER_BASELINE == 0 ||
         (started <= TIMINGS_PER_BASELINE && LOAD(context->baseline_count) < FIRST_BASELINES)))
        time_baseline(context, stream);
    if (start(context, timing, stream, gate_ns))
        return timing;
    release(timing, false);
    return NULL;
}

bool event_timer_stop(struct timing *timing, CUstream stream)
{
    OWN_CALLS(calls);
    timing->least_ns = UINT64_MAX;
    return calls.is_allowed && stop(timing, stream);
}

void event_timer_submit(struct timing *timing, struct timed_launch launch)
{
    timing->launch = launch;
    release(timing, launch.cell);
}

static uint64_t median_baseline(const struct timed_context *context)
{
    uint32_t count = LOAD(context->baseline_count);
    count = count < BASELINES ? count : BASELINES;
    for (uint32_t i = 0; count >= 3 && i < count; i++) {
        uint32_t value = LOAD(context->baselines[i]);
        uint32_t lower = 0;
        uint32_t higher = 0;
        for (uint32_t j = 0; j < count; j++) {
            lower += LOAD(context->baselines[j]) < value;
            higher += LOAD(context->baselines[j]) > value;
        }
        if (2 * lower <= count && 2 * higher <= count)
            return value;
    }
    return USUAL_BASELINE_NS;
}

static void take_time(struct timed_context *context, const struct timing *timing, uint64_t ns,
                      timed_launch_taker *take)
{
    if (!timing->launch.cell) {
        uint32_t count = __atomic_fetch_add(&context->baseline_count, 1, __ATOMIC_RELAXED);
        STORE(context->baselines[count % BASELINES], (uint32_t)ns);
    } else if (ns >= timing->least_ns) {
        uint64_t baseline = median_baseline(context);
        take(timing->launch, EMPTY_KERNEL_NS + (ns > baseline ? ns - baseline : 0));
    }
}

void event_timer_collect(timed_launch_taker *take)
{
    if (!event_timer_has_pending())
        return;
    OWN_CALLS(calls);
    CUcontext handle;
    struct timed_context *context = calls.is_allowed ? current_context(&handle, false) : NULL;
    __typeof__(driver.elapsed_time) elapsed_time = LOAD(driver.elapsed_time);
    /* Each question takes microseconds. If a few launches are unfinished, most others are too. */
    uint32_t unfinished = 0;
    static uint32_t turn;
    uint32_t used = context && elapsed_time ? LOAD(context->used_timings) : 0;
    uint32_t first = LOAD(turn);
    for (uint32_t i = first; i < first + used && unfinished < 3; i++) {
        struct timing *timing = &context->timings[i % used];
        if (LOAD(timing->state) != PENDING || !STORE_IF(timing->state, PENDING, IN_USE))
            continue;
        float ms = 0;
        CUresult result = elapsed_time(&ms, timing->start, timing->end);
        if (result == CUDA_SUCCESS && ms >= 0)
            take_time(context, timing, (uint64_t)(ms * 1e6), take);
        __atomic_fetch_sub(&pending, 1, __ATOMIC_RELAXED);
        release(timing, result == CUDA_ERROR_NOT_READY);
        unfinished += result == CUDA_ERROR_NOT_READY;
        STORE(turn, (i + 1) % used);
    }
}

bool event_timer_has_pending(void)
{
    return LOAD(pending);
}
