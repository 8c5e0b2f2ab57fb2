#include "record/counters.h"

#include "record/cache.h"
#include "record/define.h"
#include "record/guest.h"

#include <pthread.h>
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

static void end_thread(void *unused)
{
    (void)unused;
    KEEP_HOST_STATE();
    cache_free();
    LOCKED();
    if (this_thread.lane)
        this_thread.lane->taken = false;
    /* Destructors that run after this one may still launch. */
    this_thread.lane = &all.common;
}

static pthread_key_t thread_key;
static bool has_thread_key;

static void make_thread_key(void)
{
    has_thread_key = pthread_key_create(&thread_key, end_thread) == 0;
}

void thread_watch(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_thread_key);
    if (has_thread_key)
        pthread_setspecific(thread_key, &this_thread);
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

static struct trace_cell *new_cell(struct lane *lane)
{
    if (!lane->free_cells) {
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
    lane->free_cells--;
    return lane->next_cell++;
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
    struct trace_cell *cell = cells < limit ? new_cell(lane) : NULL;
    if (!cell || !memo_set(MEMO_CELL, &key, sizeof key, (uintptr_t)&cell->count))
        return counter;
    memo_set(MEMO_CELLS_OF_SITE, site, sizeof site, cells + 1);

    *cell = (struct trace_cell){.context = key.context,
                                .shape = key.shape,
                                .stream = key.stream,
                                .thread = key.thread,
                                .outcome = key.outcome};
    __atomic_store_n(&cell->subject, key.subject, __ATOMIC_RELEASE);
    counter.count = &cell->count;
    return counter;
}

static trace_ref other_stream(int32_t device)
{
    struct trace_stream other = {.device = device, .kind = TRACE_STREAM_OTHER};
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
        key.stream = other_stream(((struct trace_stream *)record_body(key.stream))->device);
    counter = lane_counter(&all.common, key, SHAPED_CELLS_PER_SITE);
    if (counter.count)
        return counter;

    key.shape = 0;
    return lane_counter(&all.common, key, UINT64_MAX);
}

struct counter kernel_counter(struct trace_cell key)
{
    struct counter counter = counter_for(key);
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
    /* The oldest launch functions take no block size. */
    if (!kernel || !shape->block[0])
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
    return ref ? ref : other_stream(stream.device);
}

static const struct trace_record *record_at(trace_ref ref)
{
    return (const struct trace_record *)record_body(ref) - 1;
}

static uint64_t launches_in(const struct trace_cell *cell)
{
    if (!cell->subject || (cell->outcome != TRACE_RAN && cell->outcome != TRACE_RAN_IN_GRAPH))
        return 0;
    uint64_t each = record_at(cell->subject)->kind == TRACE_KERNEL;
    if (record_at(cell->subject)->kind == TRACE_GRAPH) {
        const struct trace_graph *graph = record_body(cell->subject);
        for (uint32_t i = 0; i < graph->count; i++)
            each += graph->entries[i].times;
    }
    return each * LOAD(cell->count);
}

uint64_t counters_total(void)
{
    const struct trace_header *header = record_header();
    if (!header)
        return 0;
    uint64_t total = LOAD(header->tallies[TRACE_TALLY_LOST_LAUNCHES]);
    for (trace_ref ref = sizeof *header / TRACE_ALIGN; ref < header->used / TRACE_ALIGN;
         ref += record_at(ref)->size / TRACE_ALIGN) {
        if (record_at(ref)->kind == TRACE_KERNEL) {
            const struct trace_kernel *kernel = record_body(ref);
            total += LOAD(kernel->spilled) + LOAD(kernel->spilled_in_graphs);
        } else if (record_at(ref)->kind == TRACE_COUNTERS) {
            const struct trace_counters *block = record_body(ref);
            for (uint32_t i = 0; i < block->count; i++)
                total += launches_in(&block->cells[i]);
        }
    }
    return total;
}
