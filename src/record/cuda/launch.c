/* Counts the launches that miss the fast path: new, failed, captured, timed or with a stack. */
#include "record/cuda/launch.h"

#include "record/core/budget.h"
#include "record/core/caller_state.h"
#include "record/core/context.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "record/cuda/captures.h"
#include "record/cuda/graphs.h"
#include "record/cuda/kernels.h"
#include "record/cuda/resources.h"
#include "record/cuda/synced.h"
#include "record/stacks/stack.h"
#include "record/timing/gpu_queue.h"
#include "record/timing/gpu_time.h"
#include "record/timing/history.h"
#include "record/timing/timeline.h"
#include "trace/faults.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static enum handle_kind handle_kind_of(unsigned flags)
{
    return flags & LAUNCH_AT_RUNTIME ? RUNTIME_HANDLE : DRIVER_HANDLE;
}

static bool open_graph_range(const void *handle)
{
    char name[64] = "graph launch";
    long kernels = graph_kernel_count(handle);
    if (kernels >= 0)
        snprintf(name, sizeof name, "graph launch (%ld kernel%s)", kernels,
                 kernels == 1 ? "" : "s");
    return annotate_open(FAMILY_LAUNCH, name, false);
}

static bool open_kernel_range(const void *handle, unsigned flags)
{
    record_lock();
    const char *name = kernel_name(handle, handle_kind_of(flags));
    char *symbol = name ? strdup(name) : NULL;
    record_unlock();
    /* If a runtime hook does not know the name, the driver hook opens the range instead. */
    bool opened = symbol && annotate_open(FAMILY_LAUNCH, symbol, true);
    free(symbol);
    return opened;
}

__attribute__((noinline)) static bool open_range(const void *handle, CUstream stream,
                                                 unsigned flags)
{
    KEEP_CALLER_STATE();
    if (!annotate_is_due(FAMILY_LAUNCH) || stream_is_capturing(stream))
        return false;
    return flags & LAUNCH_GRAPH ? open_graph_range(handle) : open_kernel_range(handle, flags);
}

/* Returns true if it opened an NVTX range. */
static bool prepare_range(const void *handle, CUstream stream, unsigned flags)
{
    process_record(); /* This starts the features, which may need to time this very launch. */
    if (annotate_has_tool())
        return open_range(handle, stream, flags);
    slow_path_remove(SLOW_RANGES);
    return false;
}

/* Launches that did not run are counted without a launch configuration, stream or context. */
static void count_not_run(trace_ref subject, enum trace_outcome outcome, enum trace_tally lost)
{
    struct counter counter =
        counter_for((struct trace_cell){.subject = subject, .outcome = outcome});
    if (counter.count)
        counter_add(counter, 1);
    else
        tally(lost, 1);
}

void launch_check_blocking(void)
{
    static bool is_checked;
    if (__atomic_exchange_n(&is_checked, true, __ATOMIC_RELAXED))
        return;
    KEEP_CALLER_STATE();
    if (strtol(variable_text("CUDA_LAUNCH_BLOCKING") ?: "0", NULL, 10) == 1)
        slow_path_add(SLOW_BLOCKING);
}

/* Whether a blocking launch ran and faulted. Later launches in its context return the same error
 * without running, until a reset. */
static bool is_first_fault(const struct launch *launch, int result)
{
    if (launch->flags & LAUNCH_AT_RUNTIME || (result != 0 && !fault_name(result)))
        return false;
    KEEP_CALLER_STATE();
    LOCKED();
    uintptr_t context = this_thread.cuda_context;
    bool had_faulted = memo_get(MEMO_CONTEXT_FAULTED, &context, sizeof context);
    if (had_faulted != (result != 0))
        memo_set(MEMO_CONTEXT_FAULTED, &context, sizeof context, result != 0);
    return result != 0 && !had_faulted;
}

static void count_failed_launch(const struct launch *launch, int result, bool has_run)
{
    KEEP_CALLER_STATE();
    LOCKED();
    struct trace_failed_launch failure = {
        .code = result, .flags = launch->flags & LAUNCH_AT_RUNTIME ? TRACE_FAILED_IN_RUNTIME : 0};
    enum handle_kind kind = handle_kind_of(launch->flags);
    if (kind == DRIVER_HANDLE && result != CUDA_ERROR_INVALID_VALUE)
        kind = REJECTED_HANDLE;
    if (has_run)
        failure.flags |= TRACE_FAILED_ON_GPU;
    if (launch->flags & LAUNCH_GRAPH)
        failure.flags |= TRACE_FAILED_GRAPH;
    else
        failure.symbol = define_text(kernel_name(launch->handle, kind));
    count_not_run(define(TRACE_FAILED_LAUNCH, &failure, sizeof failure), TRACE_NOT_LAUNCHED,
                  TRACE_TALLY_LOST_FAILED_LAUNCHES);
}

static void count_capture(const struct launch *launch, trace_ref context)
{
    /* A captured graph launch becomes a child node, whose kernels the replays count. */
    if (launch->flags & LAUNCH_GRAPH)
        return;
    record_lock();
    trace_ref kernel = kernel_of(launch->handle, handle_kind_of(launch->flags), NULL);
    if (!context_is_paused())
        count_not_run(kernel, TRACE_CAPTURED, TRACE_TALLY_LOST_CAPTURES);
    record_unlock();
    capture_remember(launch->stream, kernel, context);
}

/* Gives the counter, or NULL when the launch had none of its own. */
static const uint64_t *count_and_cache(const struct launch *launch, const struct launch_key *key,
                                       trace_ref context, uint64_t end)
{
    uint32_t epoch = LOAD(shared_state.epoch);
    struct trace_stream stream = stream_describe(launch->stream);
    struct trace_cell cell = {.outcome = TRACE_RAN};
    struct trace_last_launch last = {.first_stack = launch->stack, .ticks = end};
    struct counter counter;
    stream_define_device(stream.device);
    synced_describe(&last, launch->stream, stream);

    record_lock();
    budget_begin_launch();
    cell.stream = stream_of(stream);
    cell.context = context_in_phase(context);
    if (launch->flags & LAUNCH_GRAPH) {
        counter = graph_replay(launch->handle, cell, &last);
    } else {
        cell.subject = kernel_of(launch->handle, handle_kind_of(launch->flags), NULL);
        cell.config = launch_config_of(cell.subject, &launch->config);
        counter = kernel_counter(cell);
        /* The runtime's handles mean nothing to the driver. */
        if (!(launch->flags & LAUNCH_AT_RUNTIME))
            resources_record(cell.subject, launch->handle, stream.device);
    }
    last_launch_set(counter, &last);
    history_note_launch();
    struct sampled_cell *sampled = sampled_cell_for(counter, launch->stream, stream.device);
    counter.sampled = sampled ? record_offset_of(sampled) / CACHE_LINE : 0;
    record_unlock();

    if (sampled)
        sampling_count(sampled, counter.shared);
    enum denial denial = budget_end_launch();
    counter.is_on_trial = denial == DENIED_ON_TRIAL;
    if (counter.count) {
        counter_add(counter, 1);
        if (denial != DENIED_UNCACHED)
            cache_add(key, counter, epoch, !cell.config || counter.shared);
    }
    return counter.count;
}

/* Gives the counter, or NULL if the key is not in the cache. */
ALWAYS_INLINE const uint64_t *count_cached(const struct launch_key *key, uint64_t end)
{
    const struct cache_entry *entry = cache_find(key);
    if (!entry || (unlikely(entry->is_on_trial) && budget_wants_retry()))
        return NULL;
    uint64_t *count = entry->count;
    last_launch_set_time(entry_counter(entry), end);
    counter_add(entry_counter(entry), 1);
    if (entry->sampled)
        sampling_count(sampled_cell_of(entry), entry->shared);
    return count;
}

ALWAYS_INLINE void add_times(const struct launch *launch, const uint64_t *count, uint64_t end)
{
    const void *event =
        timeline_is_on() ? timeline_add(count, this_thread.launch_start, end) : NULL;
    if (gpu_time_is_on())
        gpu_time_expect(count, event, launch->flags & LAUNCH_GRAPH);
}

static void count_with_context(const struct launch *launch, uint64_t end)
{
    KEEP_CALLER_STATE();
    trace_ref context = launch->flags & LAUNCH_HAS_CONTEXT
                            ? launch->context
                            : stack_context(process_setting(SETTING_STACKS));
    struct launch_key key = launch_key_of(launch, context);
    if (stream_is_capturing(launch->stream)) {
        count_capture(launch, context);
    } else if (!context_is_paused()) {
        const uint64_t *count = count_cached(&key, end);
        add_times(launch, count ? count : count_and_cache(launch, &key, context, end), end);
    }
}

__attribute__((noinline)) static void count_uncached(const struct launch *launch, int result,
                                                     uint32_t reasons, uint64_t end)
{
    bool paused = reasons & SLOW_PAUSED;
    if (this_thread.is_own_call)
        return;
    if (paused && result == 0)
        history_note_paused_launch();
    if (paused && sampling_is_on())
        gpu_queues_interrupt();
    if (paused && result == 0 && gpu_time_is_on())
        gpu_time_ignore(launch->flags & LAUNCH_GRAPH);
    bool has_faulted =
        reasons & SLOW_BLOCKING && process_record() && is_first_fault(launch, result);
    /* A graph that is captured during a pause may be replayed after it. */
    if ((paused && (result != 0 || reasons < SLOW_CAPTURE)) || !process_record())
        return;
    if (result == 0 || has_faulted)
        count_with_context(launch, end);
    if (result != 0)
        count_failed_launch(launch, result, has_faulted);
    else if (reasons & SLOW_BLOCKING && reasons < SLOW_CAPTURE &&
             !(launch->flags & (LAUNCH_AT_RUNTIME | LAUNCH_GRAPH | LAUNCH_MULTI_DEVICE)))
        record_launch_finished(launch->stream, end);
}

static void count_at(const struct launch *launch, int result, uint64_t end)
{
    uint32_t reasons = slow_path_reasons();
    const uint64_t *count = NULL;
    if (result == 0 && !(reasons & ~(SLOW_TIMELINE | SLOW_GPU_TIME | SLOW_CALLS | SLOW_RANGES))) {
        trace_ref context = LOAD(this_thread.context);
        struct launch_key key =
            launch_key_of(launch, this_thread.call ? stack_context(0) : context);
        count = count_cached(&key, end);
    }
    if (count)
        add_times(launch, count, end);
    else
        count_uncached(launch, result, reasons, end);
}

void launch_count(const struct launch *launch, int result)
{
    count_at(launch, result, ticks_now());
}

/* The launch may never return, so its stacks are taken before it. */
static struct launch_call begin_in_driver(struct launch *launch, const char *name, uint64_t ticks)
{
    struct launch_call call = {0};
    struct trace_site site = site_without_stack();
    if (context_is_paused() || !process_record()) {
        call.inside = thread_call_enter(name, site, ticks);
        return call;
    }
    int error_number = errno;
    unsigned stacks = slow_path_reasons() & SLOW_STACKS ? process_setting(SETTING_STACKS) : 0;
    launch->context = stacks || this_thread.call ? stack_context(stacks) : site.ranges;
    launch->flags |= LAUNCH_HAS_CONTEXT;
    struct launch_key key = launch_key_of(launch, launch->context);
    const struct cache_entry *entry = cache_find(&key);
    bool is_capture_open = slow_path_reasons() >= SLOW_CAPTURE;
    if (!entry && !is_capture_open && !(stacks & TRACE_STACKS_PYTHON))
        launch->stack = stack_python();
    site.stack = launch->stack ?: stacks ? launch->context : 0;
    errno = error_number;

    trace_ref cell =
        entry && !entry->is_not_cell ? record_offset_of(entry->count) / TRACE_ALIGN : 0;
    call.inside = thread_call_enter(name, site, ticks);
    if (call.inside)
        call.inside->cell = cell;
    if (sampling_is_on() && !is_capture_open && !(launch->flags & LAUNCH_MULTI_DEVICE)) {
        KEEP_CALLER_STATE();
        call.timing = sample_begin(launch->handle, launch->stream, cache_find(&key));
    }
    return call;
}

struct launch_call launch_begin(struct launch *launch, const char *name)
{
    bool in_range = slow_path_reasons() & SLOW_RANGES &&
                    prepare_range(launch->handle, launch->stream, launch->flags);
    uint64_t ticks = ticks_now();
    timer_check(ticks);
    if (unlikely(slow_path_reasons() & SLOW_LOADING_GATE))
        slow_path_wait_for_gate();
    struct launch_call call = launch->flags & LAUNCH_AT_RUNTIME
                                  ? (struct launch_call){0}
                                  : begin_in_driver(launch, name, ticks);
    call.in_range = in_range;
    if (slow_path_reasons() & SLOW_TIMELINE)
        this_thread.launch_start = ticks_now();
    call.calls_before = calls_recorded(FAMILY_LAUNCH);
    return call;
}

int launch_end(struct launch_call call, const struct launch *launch, int result)
{
    if (unlikely(call.timing))
        sample_launched(call.timing, launch->stream);
    if (unlikely(call.in_range))
        annotate_close(FAMILY_LAUNCH);
    uint64_t end = ticks_now();
    thread_call_leave(call.inside, end);
    if (call_is_innermost(FAMILY_LAUNCH, call.calls_before))
        count_at(launch, result, end);
    if (unlikely(call.timing))
        sample_end(call.timing);
    return result;
}
