#include "record/core/counters.h"

#include "record/core/context.h"
#include "record/core/define.h"
#include "record/core/thread.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Together with the share of graphs, these keep 64 kernels under 1 MiB whatever they do. */
enum {
    NAMED_THREADS = 64,
    SPARE_LANES = 64,
    NAMED_STREAMS = 256,
    SHAPES_PER_KERNEL = 32,
    OWN_CELLS_PER_SITE = 128,
    SHAPED_CELLS_PER_SITE = OWN_CELLS_PER_SITE + 48,
    FIRST_BLOCK_CELLS = 3, /* with its head, a block fills whole cache lines */
    LARGEST_BLOCK_CELLS = 31,
    CACHE_LINE = 64,
};

/* Cells that one thread at a time writes to. */
struct lane {
    trace_ref thread;
    uint32_t block_cells, free_cells;
    struct trace_cell *next_cell;
    bool taken;
};

static struct {
    struct lane lanes[NAMED_THREADS + SPARE_LANES];
    struct lane common;
    uint32_t threads, streams;
} all;

void counters_forget(void)
{
    memset(&all, 0, sizeof all);
    this_thread.lane = NULL;
}

void counters_end_thread(void)
{
    if (this_thread.lane)
        this_thread.lane->taken = false;
    /* Destructors that run after ours may still launch. */
    this_thread.lane = &all.common;
}

static struct lane *take_lane(void)
{
    thread_watch();
    if (all.threads < NAMED_THREADS) {
        char name[16] = "";
        prctl(PR_GET_NAME, name);
        struct trace_thread thread = {(uint32_t)syscall(SYS_gettid), define_text(name)};
        struct lane *lane = &all.lanes[all.threads++];
        lane->thread = append(TRACE_THREAD, &thread, sizeof thread);
        return lane;
    }
    for (size_t i = NAMED_THREADS; i < NAMED_THREADS + SPARE_LANES; i++) {
        if (!all.lanes[i].taken) {
            all.lanes[i].taken = true;
            return &all.lanes[i];
        }
    }
    return &all.common;
}

static struct trace_cell *new_cells(struct lane *lane, uint32_t count)
{
    if (lane->free_cells < count) {
        uint32_t cells = lane->block_cells ? 2 * lane->block_cells + 1 : FIRST_BLOCK_CELLS;
        struct trace_counters head = {.count = cells < LARGEST_BLOCK_CELLS ? cells
                                                                           : LARGEST_BLOCK_CELLS};
        trace_ref block = append_parts(TRACE_COUNTERS, &head, sizeof head, NULL, 0,
                                       sizeof head + head.count * sizeof *head.cells, CACHE_LINE);
        if (!block)
            return NULL;
        lane->block_cells = lane->free_cells = head.count;
        lane->next_cell = ((struct trace_counters *)record_body(block))->cells;
    }
    lane->free_cells -= count;
    lane->next_cell += count;
    return lane->next_cell - count;
}

/* Makes the cell only while its site, a subject in one context, has fewer than `limit`. */
static struct counter lane_counter(struct lane *lane, struct trace_cell key, uint64_t limit)
{
    key.thread = lane->thread;
    key.count = (uintptr_t)lane;
    struct counter counter = {(uint64_t *)memo_get(MEMO_CELL, &key, sizeof key),
                              lane == &all.common};
    if (counter.count)
        return counter;

    const trace_ref site[] = {key.subject, key.context};
    uint64_t cells = memo_get(MEMO_CELLS_OF_SITE, site, sizeof site);
    struct trace_cell *cell =
        cells < limit ? new_cells(lane, trace_has_amounts(key.outcome) ? 2 : 1) : NULL;
    if (!cell || !memo_set(MEMO_CELL, &key, sizeof key, (uintptr_t)&cell->count))
        return counter;
    memo_set(MEMO_CELLS_OF_SITE, site, sizeof site, cells + 1);

    /* Field by field: readers take no lock, and may be looking at `subject`. */
    cell->context = key.context;
    cell->shape = key.shape;
    cell->stream = key.stream;
    cell->thread = key.thread;
    cell->outcome = key.outcome;
    __atomic_store_n(&cell->subject, key.subject, __ATOMIC_RELEASE);
    counter.count = &cell->count;
    return counter;
}

static trace_ref other_stream(struct trace_stream other)
{
    other.id = 0;
    other.kind = TRACE_STREAM_OTHER;
    return define(TRACE_STREAM, &other, sizeof other);
}

static struct lane *own_lane(void)
{
    if (!this_thread.lane)
        this_thread.lane = take_lane();
    return this_thread.lane;
}

struct counter counter_if_any(struct trace_cell key)
{
    return lane_counter(own_lane(), key, 0);
}

struct counter counter_for(struct trace_cell key)
{
    if (!key.subject)
        return (struct counter){0};
    struct counter counter = lane_counter(own_lane(), key, OWN_CELLS_PER_SITE);
    if (counter.count)
        return counter;

    if (key.stream)
        key.stream = other_stream(*(struct trace_stream *)record_body(key.stream));
    counter = lane_counter(&all.common, key, SHAPED_CELLS_PER_SITE);
    if (counter.count)
        return counter;

    key.shape = 0;
    return lane_counter(&all.common, key, UINT64_MAX);
}

struct counter counter_in_context(struct trace_cell key)
{
    const trace_ref site[] = {key.subject, key.context};
    const struct trace_context *node = key.context ? record_body(key.context) : NULL;
    bool is_bare = !node || (node->kind == TRACE_CONTEXT_PHASE && !node->parent);
    if (!is_bare && record_fullness() >= 0.5 && !memo_get(MEMO_CELLS_OF_SITE, site, sizeof site))
        key.context = context_in_phase(context_folded(0));
    return counter_for(key);
}

struct counter kernel_counter(struct trace_cell key)
{
    struct counter counter = counter_in_context(key);
    if (counter.count)
        return counter;
    if (!key.subject)
        return (struct counter){&record_header()->tallies[TRACE_TALLY_LOST_LAUNCHES], true};
    struct trace_kernel *kernel = record_body(key.subject);
    return (struct counter){
        key.outcome == TRACE_RAN_IN_GRAPH ? &kernel->spilled_in_graphs : &kernel->spilled, true};
}

trace_ref shape_of(trace_ref kernel, const struct trace_shape *shape)
{
    if (!kernel)
        return 0;
    struct {
        trace_ref kernel;
        struct trace_shape shape;
    } key = {kernel, *shape};
    trace_ref ref = memo_get(MEMO_SHAPE_OF_KERNEL, &key, sizeof key);
    if (ref)
        return ref;

    uint64_t shapes = memo_get(MEMO_SHAPES_OF_KERNEL, &kernel, sizeof kernel);
    if (shapes < SHAPES_PER_KERNEL)
        ref = define(TRACE_SHAPE, shape, sizeof *shape);
    if (ref && memo_set(MEMO_SHAPE_OF_KERNEL, &key, sizeof key, ref))
        memo_set(MEMO_SHAPES_OF_KERNEL, &kernel, sizeof kernel, shapes + 1);
    return ref;
}

trace_ref stream_of(struct trace_stream stream)
{
    trace_ref ref =
        stream.kind == TRACE_STREAM_CREATED
            ? define_within(TRACE_STREAM, &stream, sizeof stream, &all.streams, NAMED_STREAMS)
            : define(TRACE_STREAM, &stream, sizeof stream);
    return ref ? ref : other_stream(stream);
}
