/* Chooses the cell of the trace that counts a call, and drops detail to keep the trace small. */
#include "record/core/counters.h"

#include "record/core/budget.h"
#include "record/core/context.h"
#include "record/core/define.h"
#include "record/core/thread.h"
#include "record/core/totals.h"

#include <string.h>

/* With the budgets below and in graphs.c, these keep the trace of any 64 kernels under 1 MiB. */
enum {
    NAMED_THREADS = 64,
    SPARE_POOLS = 64,
    NAMED_STREAMS = 256,
    CONFIGS_PER_KERNEL = 32,
    OWN_CELLS_PER_SITE = 80,
    CONFIG_CELLS_PER_SITE = OWN_CELLS_PER_SITE + 48,
    FIRST_BLOCK_CELLS = 3, /* with its head, a block fills whole cache lines */
    LARGEST_BLOCK_CELLS = 31,
};

/* A supply of cells. Only one thread at a time uses it, so its cells need no atomic add. */
struct cell_pool {
    trace_ref thread;
    uint32_t block_cells, free_cells;
    struct trace_cell *next_cell, *single; /* the second is what a pair left free */
    bool taken;
};

static struct {
    struct cell_pool pools[NAMED_THREADS + SPARE_POOLS];
    struct cell_pool common; /* except this one, which all other threads share */
    uint32_t threads;
} all;

static struct budget streams = {.free = NAMED_STREAMS, .step = 16};
/* These are for what is past the limits of one kernel or site. */
static struct budget more_configs = {.free = 2048, .step = 256};
static struct budget more_cells = {.free = 4096, .step = 512};

void counters_after_fork(void)
{
    streams.used = more_configs.used = more_cells.used = 0;
    memset(&all, 0, sizeof all);
    this_thread.pool = NULL;
}

static void release_pool(void)
{
    LOCKED();
    if (this_thread.pool)
        this_thread.pool->taken = false;
    /* Destructors that run after ours may still launch. */
    this_thread.pool = &all.common;
}

static struct cell_pool *take_pool(void)
{
    static THREAD_LOCAL struct thread_cleanup cleanup;
    thread_at_exit(&cleanup, release_pool);
    if (all.threads < NAMED_THREADS) {
        struct trace_thread thread = thread_describe();
        struct cell_pool *pool = &all.pools[all.threads++];
        pool->thread = append(TRACE_THREAD, &thread, sizeof thread);
        return pool;
    }
    for (size_t i = NAMED_THREADS; i < NAMED_THREADS + SPARE_POOLS; i++) {
        if (!all.pools[i].taken) {
            all.pools[i].taken = true;
            return &all.pools[i];
        }
    }
    return &all.common;
}

/* A pair fills one cache line. */
static struct trace_cell *new_cells(struct cell_pool *pool, bool is_pair)
{
    if (!pool->free_cells && (is_pair || !pool->single)) {
        uint32_t cells = pool->block_cells ? 2 * pool->block_cells + 1 : FIRST_BLOCK_CELLS;
        struct trace_counters head = {.count = cells < LARGEST_BLOCK_CELLS ? cells
                                                                           : LARGEST_BLOCK_CELLS};
        trace_ref block = append_parts(TRACE_COUNTERS, &head, sizeof head, NULL, 0,
                                       sizeof head + head.count * sizeof *head.cells, CACHE_LINE);
        if (!block)
            return NULL;
        pool->block_cells = head.count;
        pool->free_cells = head.count - 1;
        pool->single = ((struct trace_counters *)record_body(block))->cells;
        pool->next_cell = pool->single + 1;
    }
    struct trace_cell *cell = pool->single;
    if (!is_pair && cell) {
        pool->single = NULL;
        return cell;
    }
    cell = pool->next_cell;
    pool->next_cell += 2;
    pool->free_cells -= 2;
    if (!is_pair)
        pool->single = cell + 1;
    return cell;
}

/* A site is a subject in one context. Once it has `limit` cells, a new one needs room in `budget`.
 */
static struct counter pool_counter(struct cell_pool *pool, struct trace_cell key, uint64_t limit,
                                   struct budget *budget)
{
    key.thread = pool->thread;
    key.count = (uintptr_t)pool;
    struct counter counter = {(uint64_t *)memo_get(MEMO_CELL, &key, sizeof key),
                              .shared = pool == &all.common};
    if (counter.count)
        return counter;

    const trace_ref site[] = {key.subject, key.context};
    uint64_t cells = memo_get(MEMO_CELLS_OF_SITE, site, sizeof site);
    bool has_room =
        cells < limit || (budget && budget_admits(budget, digest_of(&key, sizeof key, 0), 1));
    struct trace_cell *cell = has_room ? new_cells(pool, trace_is_pair(key.outcome)) : NULL;
    if (!cell || !memo_set(MEMO_CELL, &key, sizeof key, (uintptr_t)&cell->count))
        return counter;
    memo_set(MEMO_CELLS_OF_SITE, site, sizeof site, cells + 1);
    detail_add(1 + trace_is_pair(key.outcome));

    /* Readers take no lock, and use the cell once `subject` is set. So that comes last. */
    cell->context = key.context;
    cell->config = key.config;
    cell->stream = key.stream;
    cell->thread = key.thread;
    cell->outcome = key.outcome;
    STORE_RELEASE(cell->subject, key.subject);
    counter.count = &cell->count;
    return counter;
}

static trace_ref other_stream(struct trace_stream other)
{
    other.id = 0;
    other.kind = TRACE_STREAM_OTHER;
    return define(TRACE_STREAM, &other, sizeof other);
}

static struct cell_pool *own_pool(void)
{
    if (!this_thread.pool)
        this_thread.pool = take_pool();
    return this_thread.pool;
}

struct counter counter_for(struct trace_cell key)
{
    if (!key.subject)
        return (struct counter){0};
    struct counter counter = pool_counter(own_pool(), key, OWN_CELLS_PER_SITE, &more_cells);
    if (counter.count)
        return counter;

    if (key.stream)
        key.stream = other_stream(*(struct trace_stream *)record_body(key.stream));
    counter = pool_counter(&all.common, key, CONFIG_CELLS_PER_SITE, NULL);
    if (counter.count)
        return counter;

    key.config = 0;
    return pool_counter(&all.common, key, UINT64_MAX, NULL);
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
    if (!key.subject)
        return (struct counter){&record_header()->tallies[TRACE_TALLY_LOST_LAUNCHES], true,
                                .is_not_cell = true};
    struct counter counter = counter_in_context(key);
    bool is_cell = counter.count;
    struct trace_kernel *kernel = record_body(key.subject);
    if (!is_cell)
        counter =
            (struct counter){key.outcome == TRACE_RAN_IN_GRAPH ? &kernel->without_cell_in_graphs
                                                               : &kernel->without_cell,
                             true, .is_not_cell = true};
    totals_note_use(counter.count, is_cell);
    return counter;
}

trace_ref launch_config_of(trace_ref kernel, const struct trace_launch_config *config)
{
    if (!kernel)
        return 0;
    struct {
        trace_ref kernel;
        struct trace_launch_config config;
    } key = {kernel, *config};
    trace_ref ref = memo_get(MEMO_CONFIG_OF_KERNEL, &key, sizeof key);
    if (ref)
        return ref;

    uint64_t count = memo_get(MEMO_CONFIGS_OF_KERNEL, &kernel, sizeof kernel);
    if (count < CONFIGS_PER_KERNEL ||
        budget_admits(&more_configs, digest_of(&key, sizeof key, 0), 1))
        ref = define(TRACE_LAUNCH_CONFIG, config, sizeof *config);
    if (ref && memo_set(MEMO_CONFIG_OF_KERNEL, &key, sizeof key, ref))
        memo_set(MEMO_CONFIGS_OF_KERNEL, &kernel, sizeof kernel, count + 1);
    return ref;
}

trace_ref stream_of(struct trace_stream stream)
{
    trace_ref ref = defined(TRACE_STREAM, &stream, sizeof stream);
    if (!ref && (stream.kind != TRACE_STREAM_CREATED ||
                 budget_admits(&streams, digest_of(&stream, sizeof stream, 0), 1)))
        ref = define(TRACE_STREAM, &stream, sizeof stream);
    return ref ? ref : other_stream(stream);
}
