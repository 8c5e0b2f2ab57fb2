/* Chooses the launches that --sample times, and adds their times to the trace.
 * Each cell is sampled at first, and then whenever its launches have taken so much of the
 * program's time. A sample stands for all launches of its cell since the last one. */
#include "record/timing/sampling.h"

#include "record/core/caller_state.h"
#include "record/core/context.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "record/cuda/streams.h"
#include "record/stacks/stack.h"
#include "record/timing/busy_time.h"
#include "record/timing/gpu_queue.h"
#include "record/timing/history.h"
#include "record/timing/ticks.h"

enum {
    /* A sample takes about 30 us, so this spacing gives an overhead of 0.2%. */
    SPACING_NS = 15000000,
    /* A launch counts for its GPU time and the idle gap before it, but for at least the first of
     * these. Of a gap, the part past the second counts only in part. */
    LEAST_PROGRESS_NS = 4000,
    SHORT_GAP_NS = 100000,
    /* A cell's first samples come sooner, and so do those of a cell whose times vary. That uses
     * spare samples, which steady cells save up. They are counted in microseconds of spacing. */
    EARLY_SAMPLES = 8,
    SPARE_SAMPLE = SPACING_NS / 1000 * 3 / 4,
    MOST_SPARE = 3000 * SPARE_SAMPLE,
    KNOWN_HANDLES = 16384,

    SHORTEST_GATE_NS = 25000,
    LONGEST_GATE_NS = 200000,
    BLOCKED_NS = 30000, /* a call that took longer has waited for the GPU */
    SMALL_MEMCPY = 64 << 10,

    /* Every long gap gets its Python stack. Shorter ones get one for so much idle time. */
    LONG_GAP_NS = 2000000,
    LEAST_IDLE_SPACING_NS = 200000,
    MOST_IDLE_SPACING_NS = 20000000,
};

/* A cell with this spread is sampled at SPACING_NS, and others in proportion, within limits. */
#define USUAL_SPREAD 0.1F
#define LEAST_RATE 0.4F
#define MOST_RATE 6.0F

_Static_assert(sizeof(struct sampled_cell) <= 2 * (size_t)CACHE_LINE, "two lines a cell");
_Static_assert(offsetof(struct sampled_cell, record.launches) == CACHE_LINE, "one line a launch");

static bool is_on, has_other_profiler, is_under_profiler;
static int32_t spare = MOST_SPARE;
static uint32_t known_handles[KNOWN_HANDLES];
HOT_DATA static uint32_t least_progress, short_gap, long_gap; /* in ticks */

/* A launch with no cache entry cannot be told from others before it is made. */
static THREAD_LOCAL bool next_uncached_is_due;
static THREAD_LOCAL struct {
    bool is_first, was_in_time, had_gate;
    uint64_t began, ended;
    uint32_t call; /* its number among the thread's launch calls */
} attempt;

bool sampling_is_on(void)
{
    return LOAD(is_on);
}

static void switch_sampling(uint64_t now_ns)
{
    LOCKED();
    bool is_asked = (process_setting(SETTING_SAMPLE) || history_wants_samples(now_ns)) &&
                    !process_setting(SETTING_GPU_TIME);
    bool is_taken = LOAD(has_other_profiler) || is_under_profiler;
    if (is_asked && is_taken)
        note_gap(TRACE_GAP_SAMPLING_YIELDED);
    /* guard: no-sample-beside-profiler */
    bool should_be_on = is_asked && !is_taken;
    STORE(least_progress, ticks_of_ns(LEAST_PROGRESS_NS));
    STORE(short_gap, ticks_of_ns(SHORT_GAP_NS));
    STORE(long_gap, ticks_of_ns(LONG_GAP_NS));
    if (__atomic_exchange_n(&is_on, should_be_on, __ATOMIC_SEQ_CST) != should_be_on) {
        STORE(spare, MOST_SPARE);
        gpu_queues_interrupt();
        epoch_advance();
    }
}

void sampling_start(void)
{
    /* nsys and ncu set one of these. We read them once, since setenv on another thread can free
     * the environment under us. */
    is_under_profiler = variable_text("CUDA_INJECTION64_PATH") ||
                        variable_text("NV_COMPUTE_PROFILER_PERFWORKS_DIR");
    if (process_setting(SETTING_SAMPLE))
        switch_sampling(0);
}

/* The driver may have ended already, so unfinished samples are dropped. */
void sampling_stop(void)
{
    if (sampling_is_on() && !record_lock_is_ours()) {
        LOCKED();
        gpu_queues_publish();
    }
}

void sampling_yield(bool has_other)
{
    KEEP_CALLER_STATE();
    if (__atomic_exchange_n(&has_other_profiler, has_other, __ATOMIC_SEQ_CST) != has_other &&
        record_header())
        switch_sampling(clock_ns(CLOCK_REALTIME));
}

void sampling_after_fork(void)
{
    is_on = false;
    this_thread.sampled_cell = NULL;
    gpu_queues_after_fork();
    event_timer_after_fork();
}

/* Returns a number from 0.5 to 1.5, which keeps the samples out of step with the program's loops.
 */
static float jitter(void)
{
    static THREAD_LOCAL uint64_t state;
    state = digest_mix(state, ticks_now());
    return 0.5F + (float)(state & 0xffff) / 0x10000;
}

static float load_float(const float *variable)
{
    float value;
    __atomic_load(variable, &value, __ATOMIC_RELAXED);
    return value;
}

static void store_float(float *variable, float value) // NOLINT(readability-non-const-parameter)
{
    __atomic_store(variable, &value, __ATOMIC_RELAXED);
}

/* The second sample is the next launch. From there the spacing grows fourfold each time. */
static void plan_next_sample(struct sampled_cell *cell, uint64_t samples)
{
    float rate = load_float(&cell->spread) / USUAL_SPREAD;
    rate = rate < LEAST_RATE ? LEAST_RATE : rate > MOST_RATE ? MOST_RATE : rate;
    if (samples < EARLY_SAMPLES)
        rate = (float)(1 << 2 * (EARLY_SAMPLES - samples));
    store_float(&cell->spacing, samples < 2 ? 0 : (float)ticks_of_ns(SPACING_NS) / rate * jitter());
}

static struct trace_cell *cell_of(const struct sampled_cell *cell)
{
    return (struct trace_cell *)((char *)record_header() + (size_t)cell->record.cell * TRACE_ALIGN);
}

/* Each thread has a per-thread stream of its own. */
static uintptr_t queue_key(CUstream stream)
{
    return stream == CU_STREAM_PER_THREAD ? (uintptr_t)&this_thread : stream_key(stream);
}

struct sampled_cell *sampled_cell_for(struct counter counter, CUstream stream, int device)
{
    if (!sampling_is_on() || !counter.count || counter.is_not_cell || device < 0 ||
        device >= QUEUE_DEVICES)
        return NULL;
    trace_ref offset = record_offset_of(counter.count) / TRACE_ALIGN;
    struct sampled_cell *cell =
        (void *)(uintptr_t)memo_get(MEMO_SAMPLED_CELL, &offset, sizeof offset);
    if (!cell && record_fullness() < 0.5) {
        struct trace_samples fresh = {.cell = offset, .min_ns = UINT64_MAX};
        trace_ref ref = append_parts(TRACE_SAMPLES, &fresh, sizeof fresh, NULL, 0,
                                     sizeof *cell - sizeof cell->header, CACHE_LINE);
        cell = ref ? (void *)((struct trace_record *)record_body(ref) - 1) : NULL;
        if (!cell || !memo_set(MEMO_SAMPLED_CELL, &offset, sizeof offset, (uintptr_t)cell))
            return NULL;
        trace_ref subject = cell_of(cell)->subject;
        cell->recent = (float)memo_get(MEMO_LAST_SAMPLE, &subject, sizeof subject);
        cell->gate_ns = SHORTEST_GATE_NS;
        cell->spread = USUAL_SPREAD;
        cell->device = device;
    }
    if (!cell)
        return NULL;
    STORE(cell->stream, gpu_queue_stream(&gpu_queues[cell->device], queue_key(stream)));
    /* Early samples need spare ones, until the cell has earned its own. */
    next_uncached_is_due |=
        LOAD(cell->is_due) && (LOAD(cell->record.samples) >= EARLY_SAMPLES ||
                               load_float(&cell->progress) >= (float)ticks_of_ns(SPACING_NS));
    return cell;
}

__attribute__((noinline)) static void sample_gap(struct sampled_cell *cell, uint64_t gap)
{
    KEEP_CALLER_STATE();
    struct gpu_queue *queue = &gpu_queues[cell->device];
    uint64_t weight = gap;
    if (gap < LOAD(long_gap))
        weight += __atomic_exchange_n(&queue->idle_since_sample, 0, __ATOMIC_RELAXED);
    trace_ref context = context_with_python();
    LOCKED();
    queue->idle += weight;
    uint64_t ns = LEAST_IDLE_SPACING_NS + ticks_to_ns(queue->idle) / 200;
    ns = ns < MOST_IDLE_SPACING_NS ? ns : MOST_IDLE_SPACING_NS;
    STORE(queue->idle_spacing, (uint64_t)((float)ticks_of_ns(ns) * jitter()));
    struct trace_timed_place *place = gap_place_of(cell->record.cell, context, ticks_to_ns(gap));
    if (place) {
        place->idle_ns += ticks_to_ns(weight);
        place->gaps += weight / gap;
    }
}

ALWAYS_INLINE void count_launch(struct sampled_cell *cell, bool is_shared, uint64_t ticks)
{
    struct gpu_queue *queue = &gpu_queues[cell->device];
    uint64_t duration = (uint64_t)(int64_t)load_float(&cell->recent);
    uint64_t gap = gpu_queue_add(queue, LOAD(cell->stream), ticks, duration);
    counter_add((struct counter){&cell->record.launches, .shared = is_shared}, 1);
    this_thread.sampled_cell = cell;

    /* Each launch makes the same progress. Else the samples would favour one place in a loop. */
    uint64_t counted_gap = gap < LOAD(short_gap) ? gap : LOAD(short_gap) + gap / 8;
    store_float(&cell->gaps, load_float(&cell->gaps) + (float)(int64_t)counted_gap);
    float step = load_float(&cell->recent) + load_float(&cell->usual_gap);
    float least = (float)LOAD(least_progress);
    float progress = load_float(&cell->progress) + (step > least ? step : least);
    store_float(&cell->progress, progress);
    STORE(cell->is_due, progress >= load_float(&cell->spacing));

    uint64_t idle = LOAD(queue->idle_since_sample) + gap;
    if (likely(!gap || (idle < LOAD(queue->idle_spacing) && gap < LOAD(long_gap))))
        STORE(queue->idle_since_sample, idle);
    else
        sample_gap(cell, gap);
}

LAUNCH_CODE void sampling_count_own(struct sampled_cell *cell, uint64_t ticks)
{
    count_launch(cell, false, ticks);
}

void sampling_count(struct sampled_cell *cell, bool is_shared)
{
    count_launch(cell, is_shared, ticks_now());
}

/* While the driver loads a kernel, its first launch can wait on the GPU for other streams' work.
 * If the next launch is much shorter, its time stands for both, and the error says so. */
static void doubt_first_sample(struct sampled_cell *cell, uint64_t ns)
{
    struct trace_samples *record = &cell->record;
    if (!cell->has_only_first || cell->last_ns <= 2 * ns)
        return;
    uint64_t excess = record->weights * (cell->last_ns - ns);
    struct trace_timed_place *place = timed_place_of(record->cell, cell->first_context);
    if (place && place->weighted_ns >= excess)
        place->weighted_ns -= excess;
    record->weighted_ns -= excess;
    record->variance += (double)excess * (double)excess / 4;
    record->min_ns = record->max_ns = cell->last_ns = ns;
}

static void add_sample(struct timed_launch launch, uint64_t ns)
{
    LOCKED();
    struct sampled_cell *cell = launch.cell;
    struct trace_samples *record = &cell->record;
    /* The first sample may also be read after later ones, which stood for it already. */
    if (launch.is_first && record->samples && ns > 2 * cell->last_ns) {
        record->variance += (double)(ns - cell->last_ns) * (double)(ns - cell->last_ns) / 4;
        return;
    }
    doubt_first_sample(cell, ns);
    cell->has_only_first = launch.is_first && !record->samples;
    cell->first_context = launch.context;
    /* Samples may finish out of order, and the later one then stood for this launch too. */
    uint64_t weight = launch.number > record->weights ? launch.number - record->weights : 0;
    /* Half the squared step between neighbours estimates the variance, even if the times drift. */
    double step = record->samples ? (double)ns - (double)cell->last_ns : 0;
    record->variance += (double)weight * ((double)weight - 1) * step * step / 2;
    if (record->samples) {
        float spread = (float)(2 * (step < 0 ? -step : step) / (double)(ns + cell->last_ns));
        store_float(&cell->spread, load_float(&cell->spread) * 0.875F + spread * 0.125F);
    }
    record->weighted_ns += weight * ns;
    record->weights += weight;
    /* The range is that of the samples in the estimate, so the longest cannot exceed the total. */
    record->min_ns = weight && ns < record->min_ns ? ns : record->min_ns;
    record->max_ns = weight && ns > record->max_ns ? ns : record->max_ns;
    STORE_RELEASE(record->samples, record->samples + 1);
    cell->last_ns = ns;

    /* The first launch is often slow, so the second sample replaces it. */
    float ticks = (float)ticks_of_ns(ns);
    float share = record->samples <= 2 ? 1 : record->samples <= 4 ? 0.5F : 0.25F;
    store_float(&cell->recent, share * ticks + (1 - share) * load_float(&cell->recent));
    trace_ref subject = cell_of(cell)->subject;
    memo_set(MEMO_LAST_SAMPLE, &subject, sizeof subject, (uint64_t)ticks);

    struct trace_timed_place *place = timed_place_of(record->cell, launch.context);
    if (place) {
        place->weighted_ns += weight * ns;
        place->squares += (double)ns * (double)ns * (double)weight * ((double)weight - 1);
    }
}

static void collect(void)
{
    if (!LOAD(has_other_profiler))
        event_timer_collect(add_sample);
    LOCKED();
    gpu_queues_publish();
}

void sampling_on_timer(uint64_t now_ns)
{
    if (sampling_is_on() || event_timer_has_pending())
        collect();
    switch_sampling(now_ns);
}

/* The last quarter of the spare samples is kept for cells that have none yet. */
static bool take_spare_sample(int32_t earned, bool is_first)
{
    int32_t left = LOAD(spare) + earned - SPARE_SAMPLE;
    if (earned < SPARE_SAMPLE && left < (is_first ? 0 : MOST_SPARE / 4))
        return false;
    STORE(spare, left < MOST_SPARE ? left : MOST_SPARE);
    return true;
}

/* A kernel's very first launch is always timed, since it may be a rare and long one. */
static bool takes_uncached(const void *handle)
{
    uint64_t hash = digest_mix(0, (uintptr_t)handle);
    uint32_t *known = &known_handles[hash % KNOWN_HANDLES];
    bool is_new = !LOAD(*known);
    bool is_due = next_uncached_is_due;
    STORE(*known, 1);
    next_uncached_is_due = false;
    attempt.is_first = is_new;
    return is_new || is_due || take_spare_sample(0, false);
}

static bool takes_cached(struct sampled_cell *cell)
{
    if (!cell || !LOAD(cell->is_due))
        return false;
    STORE(cell->is_due, false);
    next_uncached_is_due = false;
    attempt.is_first = false;
    uint64_t earned = ticks_to_ns((uint64_t)load_float(&cell->progress)) / 1000;
    if (take_spare_sample(earned < MOST_SPARE ? (int32_t)earned : MOST_SPARE,
                          !LOAD(cell->record.samples)))
        return true;
    /* By then the cell has earned its own sample. */
    store_float(&cell->spacing, (float)ticks_of_ns(SPACING_NS) * (0.3F + jitter()));
    return false;
}

struct timing *sample_begin(const void *handle, CUstream stream, const struct cache_entry *entry)
{
    /* A forwarding driver sends our gate, and the launch that we are timing, through a second hook.
     */
    if (this_thread.is_own_call || attempt.call == calls_recorded(FAMILY_LAUNCH) + 1)
        return NULL;
    struct sampled_cell *cell = entry ? sampled_cell_of(entry) : NULL;
    if (!(entry ? takes_cached(cell) : takes_uncached(handle)))
        return NULL;
    KEEP_CALLER_STATE();
    collect();
    uint64_t gate_ns = 2 * (uint64_t)SHORTEST_GATE_NS;
    if (cell) {
        uint64_t stream_end = LOAD(gpu_queues[cell->device].stream_ends[LOAD(cell->stream)]);
        bool is_busy = stream_end > ticks_now() + ticks_of_ns(2 * (uint64_t)LONGEST_GATE_NS);
        gate_ns = is_busy ? 0 : LOAD(cell->gate_ns);
    }
    this_thread.sampled_cell = NULL;
    struct timing *timing = event_timer_start(stream, gate_ns);
    attempt.call = calls_recorded(FAMILY_LAUNCH) + 1;
    attempt.had_gate = gate_ns;
    attempt.began = ticks_now();
    /* Trying again at every launch would be slow. */
    if (cell && !timing) {
        store_float(&cell->progress, 0);
        plan_next_sample(cell, EARLY_SAMPLES - 1);
    }
    return timing;
}

void sample_launched(struct timing *timing, CUstream stream)
{
    KEEP_CALLER_STATE();
    attempt.was_in_time = event_timer_stop(timing, stream);
    attempt.ended = ticks_now();
}

void sample_end(struct timing *timing)
{
    KEEP_CALLER_STATE();
    struct sampled_cell *cell = this_thread.sampled_cell;
    if (!cell) {
        event_timer_submit(timing, (struct timed_launch){0});
        return;
    }
    /* The next gate gets twice the time that this launch needed. */
    uint64_t gate_ns = 2 * ticks_to_ns(attempt.ended - attempt.began);
    gate_ns = gate_ns > SHORTEST_GATE_NS ? gate_ns : SHORTEST_GATE_NS;
    STORE(cell->gate_ns, gate_ns < LONGEST_GATE_NS ? gate_ns : LONGEST_GATE_NS);
    if (!attempt.was_in_time && !attempt.had_gate) {
        struct gpu_queue *queue = &gpu_queues[cell->device];
        gpu_queue_is_empty(queue, LOAD(queue->stream_keys[LOAD(cell->stream)]), attempt.ended);
    }
    uint64_t launches = LOAD(cell->record.launches);
    uint64_t before = __atomic_exchange_n(&cell->launches_at_attempt, launches, __ATOMIC_RELAXED);
    if (launches > before)
        store_float(&cell->usual_gap, load_float(&cell->gaps) / (float)(launches - before));
    store_float(&cell->gaps, 0);
    store_float(&cell->progress, 0);
    plan_next_sample(cell, __atomic_add_fetch(&cell->attempts, 1, __ATOMIC_RELAXED));
    STORE(cell->is_due, LOAD(cell->attempts) < 2);
    event_timer_submit(
        timing, (struct timed_launch){cell, launches, context_with_python(), attempt.is_first});
}

void sampling_after_wait(enum trace_operation_kind kind, uint64_t bytes, CUstream stream,
                         uint64_t start, uint64_t end)
{
    KEEP_CALLER_STATE();
    const struct sampled_cell *cell = this_thread.sampled_cell;
    if (this_thread.is_own_call || record_lock_is_ours() || !process_record() ||
        !this_thread.sampled_cell)
        return;
    struct gpu_queue *queue = &gpu_queues[cell->device];
    if (end - start > ticks_of_ns(BLOCKED_NS) && bytes <= SMALL_MEMCPY)
        gpu_queue_was_busy(queue, LOAD(cell->stream), start, end);
    if (kind == TRACE_SYNC_DEVICE)
        gpu_queue_is_empty(queue, 0, end);
    else if (kind == TRACE_SYNC_STREAM && stream)
        gpu_queue_is_empty(queue, queue_key(stream), end);
    collect();
    if (!sampling_is_on() && !event_timer_has_pending())
        this_thread.sampled_cell = NULL;
}
