/* Keeps how much each counter grew in each second, and in longer intervals further back.
 * An interval is written into free blocks and then linked in with one store, so the list is whole
 * whenever the process is killed. */
#include "record/timing/history.h"

#include "base/clock.h"
#include "record/core/define.h"
#include "record/core/fork.h"
#include "record/core/process.h"
#include "trace/history.h"

enum {
    MOST_BLOCKS = 4000000 / (sizeof(struct trace_record) + sizeof(struct trace_history_block)),
    MERGES_AT_A_TIME = 4,
    /* An interval is at most 1/12 of its age wide, and the last minute is kept by the second. */
    FULL_DETAIL = 12,
    SECONDS_PER_DETAIL = 5,
    SCAN_SHARE = 500 /* looking at the counters takes at most 1/500 of the time */
};

static struct trace_history *root;

TABLE static struct {
    VECTOR(trace_ref) records; /* those that have counters */
    VECTOR(uint64_t) seen;     /* the counters as of the newest interval; first the tallies */
    trace_ref next_record, free_blocks;
    size_t blocks, blocks_in_use;
} kept;

static struct trace_history_block *block_at(trace_ref ref)
{
    return record_body(ref);
}

static uint64_t start_of_bucket(uint64_t ns, uint64_t seconds)
{
    return ns - ns % (seconds * SECOND_NS);
}

/* Each width divides the next, so the intervals of several processes fit into each other. */
static uint64_t widest_within(uint64_t seconds)
{
    static const uint32_t widths[] = {1,    2,     10,    30,    60,     300,     600,     1800,
                                      3600, 10800, 21600, 86400, 604800, 2419200, 31449600};
    size_t i = 0;
    while (i + 1 < sizeof widths / sizeof *widths && widths[i + 1] <= seconds)
        i++;
    return widths[i];
}

static void open_interval(uint64_t now_ns, uint64_t seconds)
{
    uint64_t start = start_of_bucket(now_ns, 1);
    STORE(root->open_end_ns, start_of_bucket(now_ns, seconds) + seconds * SECOND_NS);
    STORE(root->open_start_ns, start);
}

void history_start(void)
{
    trace_ref ref = append(TRACE_HISTORY, &(struct trace_history){0}, sizeof *root);
    STORE_RELEASE(root, ref ? record_body(ref) : NULL);
    if (root)
        open_interval(clock_ns(CLOCK_REALTIME), 1);
}

void history_stop(void)
{
    if (LOAD_ACQUIRE(root))
        STORE(root->ended_ns, clock_ns(CLOCK_REALTIME));
}

/* The vectors keep their memory, since a child must not call free here. */
void history_after_fork(void)
{
    root = NULL;
    kept.records.count = kept.seen.count = kept.blocks = kept.blocks_in_use = 0;
    kept.next_record = kept.free_blocks = 0;
}

void history_note_launch(void)
{
    if (root && !root->first_launch_ns)
        STORE(root->first_launch_ns, clock_ns(CLOCK_REALTIME));
}

void history_note_paused_launch(void)
{
    fork_check();
    if (LOAD_ACQUIRE(root) && LOAD(root->first_launch_ns))
        tally(TRACE_TALLY_PAUSED_LAUNCHES, 1);
}

bool history_wants_samples(uint64_t now_ns)
{
    return LOAD_ACQUIRE(root) && now_ns >= LOAD(root->sample_from_ns) &&
           now_ns < LOAD(root->sample_until_ns);
}

static void free_blocks(trace_ref ref)
{
    for (trace_ref next; ref; ref = next) {
        next = block_at(ref)->next;
        block_at(ref)->next = kept.free_blocks;
        kept.free_blocks = ref;
        kept.blocks_in_use--;
    }
}

static trace_ref take_block(void)
{
    trace_ref ref = kept.free_blocks;
    if (ref) {
        kept.free_blocks = block_at(ref)->next;
    } else if (kept.blocks < MOST_BLOCKS && record_fullness() < 0.75) {
        ref = append_parts(TRACE_HISTORY_BLOCK, "", 0, NULL, 0, sizeof(struct trace_history_block),
                           TRACE_ALIGN);
        kept.blocks += ref != 0;
    }
    kept.blocks_in_use += ref != 0;
    return ref;
}

/* `head` has the times and the older interval. Returns the first block, or 0 if there is no room.
 */
static trace_ref write_interval(struct trace_history_block head, const struct growth_list *list)
{
    trace_ref first = 0;
    trace_ref *link = &first;
    for (size_t done = 0; done < list->bytes.count; done += head.size) {
        *link = list->is_out_of_memory ? 0 : take_block();
        if (!*link) {
            free_blocks(first);
            return 0;
        }
        size_t left = list->bytes.count - done;
        head.size = left < sizeof head.bytes ? left : sizeof head.bytes;
        memcpy(head.bytes, list->bytes.items + done, head.size);
        *block_at(*link) = head;
        link = &block_at(*link)->next;
    }
    return first;
}

static struct growth_list read_interval(trace_ref ref)
{
    struct growth_list list = {0};
    for (; ref; ref = block_at(ref)->next)
        growth_append_block(&list, block_at(ref));
    return list;
}

static struct growth_list sum_of(const struct growth_list *a, const struct growth_list *b)
{
    struct growth_list sum = {.is_out_of_memory = a->is_out_of_memory || b->is_out_of_memory};
    struct growth_cursor left = growth_cursor_of(a);
    struct growth_cursor right = growth_cursor_of(b);
    bool has_left = growth_next(&left);
    bool has_right = growth_next(&right);
    while (has_left || has_right) {
        bool takes_left = has_left && (!has_right || left.growth.word <= right.growth.word);
        bool takes_right = has_right && (!has_left || right.growth.word <= left.growth.word);
        struct growth growth = takes_left ? left.growth : right.growth;
        growth.amount += takes_left && takes_right ? right.growth.amount : 0;
        growth_append(&sum, growth);
        has_left = takes_left ? growth_next(&left) : has_left;
        has_right = takes_right ? growth_next(&right) : has_right;
    }
    return sum;
}

/* Replaces the interval at `*link` and the one before it by their sum. */
static void merge(trace_ref *link)
{
    trace_ref newer = *link;
    trace_ref older = block_at(newer)->older;
    struct growth_list lists[] = {read_interval(newer), read_interval(older), {.last_word = 0}};
    lists[2] = sum_of(&lists[0], &lists[1]);
    trace_ref both =
        write_interval((struct trace_history_block){.older = block_at(older)->older,
                                                    .start_ns = block_at(older)->start_ns,
                                                    .end_ns = block_at(newer)->end_ns},
                       &lists[2]);
    if (both) {
        STORE_RELEASE(*link, both);
        free_blocks(newer);
        free_blocks(older);
    }
    for (size_t i = 0; i < 3; i++)
        free(lists[i].bytes.items);
}

/* Merges the oldest two neighbours that are too narrow for their age. The less `detail`, the wider
 * intervals are. Returns false if there are no such two. */
static bool merge_one_pair(uint64_t now_ns, uint64_t detail)
{
    trace_ref *found = NULL;
    for (trace_ref *link = &root->newest; *link && block_at(*link)->older;
         link = &block_at(*link)->older) {
        const struct trace_history_block *newer = block_at(*link);
        uint64_t age = now_ns > newer->end_ns ? (now_ns - newer->end_ns) / SECOND_NS : 0;
        uint64_t width = detail ? widest_within(age / detail) : 0;
        if (!detail ||
            (age >= (detail > 3 ? FULL_DETAIL : detail) * SECONDS_PER_DETAIL &&
             start_of_bucket(newer->end_ns - 1, width) <= block_at(newer->older)->start_ns))
            found = link;
    }
    if (found)
        merge(found);
    return found;
}

/* A quarter of the blocks stays free, for the next interval and for the next merge. */
static void merge_old_intervals(uint64_t now_ns)
{
    uint64_t detail = FULL_DETAIL;
    for (int merges = 0; merges < MERGES_AT_A_TIME;) {
        size_t room = record_fullness() < 0.75 ? MOST_BLOCKS : kept.blocks;
        if (merge_one_pair(now_ns, detail))
            merges++;
        else if (detail && kept.blocks_in_use > room / 4 * 3)
            detail /= 2;
        else
            break;
    }
}

static bool add_slots(size_t count)
{
    size_t before = kept.seen.count;
    while (kept.seen.count < before + count && vector_push(&kept.seen))
        continue;
    bool has_all = kept.seen.count == before + count;
    kept.seen.count = has_all ? kept.seen.count : before;
    return has_all;
}

static uint32_t kind_at(trace_ref ref)
{
    return ((const struct trace_record *)record_body(ref))[-1].kind;
}

static bool find_new_records(void)
{
    if (!kept.next_record && !add_slots(TRACE_TALLY_SLOTS))
        return false;
    if (!kept.next_record)
        kept.next_record = sizeof(struct trace_header) / TRACE_ALIGN;
    for (trace_ref *ref = &kept.next_record; *ref < record_header()->used / TRACE_ALIGN;
         *ref += ((const struct trace_record *)record_body(*ref))[-1].size / TRACE_ALIGN) {
        size_t slots = counted_words(kind_at(*ref), record_body(*ref), NULL, NULL);
        trace_ref *listed = slots ? vector_push(&kept.records) : NULL;
        if (slots && !(listed && add_slots(slots))) {
            kept.records.count -= listed != NULL;
            return false;
        }
        if (listed)
            *listed = *ref;
    }
    return true;
}

struct scan {
    uint64_t *seen; /* of the record that is being visited */
    struct growth_list list;
    struct growth_cursor undo;
    bool has_undo;
};

static void note_growth(void *data, const uint64_t *word, size_t slot, UNUSED bool is_double)
{
    struct scan *scan = data;
    uint64_t amount = LOAD(*word) - scan->seen[slot];
    if (!amount)
        return;
    growth_append(&scan->list, (struct growth){record_offset_of(word) / sizeof *word, amount});
    scan->seen[slot] += scan->list.is_out_of_memory ? 0 : amount;
}

static void undo_growth(void *data, const uint64_t *word, size_t slot, UNUSED bool is_double)
{
    struct scan *scan = data;
    if (scan->has_undo && scan->undo.growth.word == record_offset_of(word) / sizeof *word) {
        scan->seen[slot] -= scan->undo.growth.amount;
        scan->has_undo = growth_next(&scan->undo);
    }
}

static void visit_counters(counted_word_visitor *visit, struct scan *scan)
{
    scan->seen = kept.seen.items;
    for (size_t i = 0; i < TRACE_TALLY_SLOTS; i++)
        visit(scan, &record_header()->tallies[i], i, false);
    scan->seen += TRACE_TALLY_SLOTS;
    vector_each(ref, &kept.records)
        scan->seen += counted_words(kind_at(*ref), record_body(*ref), visit, scan);
}

/* If this fails, the open interval just gets longer. */
static bool close_interval(void)
{
    if (!find_new_records())
        return false;
    struct scan scan = {0};
    visit_counters(note_growth, &scan);
    trace_ref ref = write_interval((struct trace_history_block){.older = root->newest,
                                                                .start_ns = root->open_start_ns,
                                                                .end_ns = root->open_end_ns},
                                   &scan.list);
    bool is_closed = ref || (!scan.list.bytes.count && !scan.list.is_out_of_memory);
    if (ref) {
        STORE_RELEASE(root->newest, ref);
    } else if (!is_closed) {
        scan.undo = growth_cursor_of(&scan.list);
        scan.has_undo = growth_next(&scan.undo);
        visit_counters(undo_growth, &scan);
    }
    free(scan.list.bytes.items);
    return is_closed;
}

void history_on_timer(uint64_t now_ns)
{
    LOCKED();
    if (!root || now_ns < root->open_end_ns)
        return;
    __atomic_fetch_add(&root->changes, 1, __ATOMIC_SEQ_CST);
    uint64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    bool is_closed = close_interval();
    uint64_t seconds =
        widest_within(SCAN_SHARE * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began) / SECOND_NS);
    if (is_closed)
        open_interval(now_ns, seconds);
    else
        STORE(root->open_end_ns, start_of_bucket(now_ns, seconds) + seconds * SECOND_NS);
    merge_old_intervals(now_ns);
    __atomic_fetch_add(&root->changes, 1, __ATOMIC_SEQ_CST);
}
