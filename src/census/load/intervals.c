/* Reads the intervals of one trace's history, and cuts its counters down to a stretch of time. */
#include "census/load/intervals.h"

#include "base/clock.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    ATTEMPTS = 8,
    MOST_INTERVALS = 10000
};

static bool was_changed(const struct trace *trace, const char *path)
{
    const struct trace_history *root = trace_first(trace, TRACE_HISTORY);
    if (!root || trace->liveness == TRACE_WRITER_GONE)
        return false;
    uint64_t changes = root->changes;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_read = fd >= 0 && pread(fd, &changes, sizeof changes,
                                    (const char *)root - trace->bytes) == sizeof changes;
    if (fd >= 0)
        close(fd);
    struct trace_intervals intervals = intervals_read(trace, true);
    intervals_free(&intervals);
    return is_read && (changes != root->changes || changes % 2 || intervals.is_damaged);
}

const char *trace_read_with_history(struct trace *trace, const char *path)
{
    const char *error = trace_read(trace, path);
    for (int i = 1; i < ATTEMPTS && !error && was_changed(trace, path); i++) {
        trace_free(trace);
        usleep(1000 * i);
        error = trace_read(trace, path);
    }
    return error;
}

static uint64_t end_of(const struct trace *trace, const struct trace_history *root)
{
    uint64_t end = root->open_end_ns;
    uint64_t now = clock_ns(CLOCK_REALTIME);
    if (trace->header.exited && root->ended_ns)
        end = root->ended_ns;
    else if (trace->liveness == TRACE_WRITER_ALIVE || (now > root->open_start_ns && now < end))
        end = now;
    /* The clock was set back, or the process is on a machine whose clock is ahead. */
    if (end <= root->open_start_ns)
        end = root->open_end_ns > root->open_start_ns ? root->open_end_ns : root->open_start_ns + 1;
    return end < INT64_MAX ? end : INT64_MAX;
}

static void read_list(const struct trace *trace, struct trace_intervals *intervals)
{
    const struct trace_history *root = intervals->root;
    /* No block is in the list twice, so this ends the loops of a damaged trace. */
    size_t blocks_left = trace->size / sizeof(struct trace_history_block);
    uint64_t end = root->open_end_ns < intervals->end_ns ? root->open_end_ns : intervals->end_ns;
    struct stretch *newer = &APPEND(&intervals->list)->time;
    *newer = (struct stretch){root->open_start_ns < end ? root->open_start_ns : end, end};
    for (trace_ref ref = root->newest; ref;) {
        const struct trace_history_block *first = trace_body(trace, ref, TRACE_HISTORY_BLOCK);
        /* The process was killed between closing an interval and opening the next. */
        if (first && ref == root->newest && first->start_ns == newer->from_ns)
            newer->from_ns = newer->to_ns = first->end_ns;
        if (!first || first->start_ns >= first->end_ns || first->end_ns > newer->from_ns ||
            intervals->list.count == MOST_INTERVALS) {
            intervals->is_damaged = true;
            break;
        }
        struct trace_interval *interval = APPEND(&intervals->list);
        interval->time = (struct stretch){first->start_ns, first->end_ns};
        newer = &interval->time;
        for (const struct trace_history_block *block = first; block;) {
            growth_append_block(&interval->growths, block);
            trace_ref next = block->next;
            block = blocks_left ? trace_body(trace, next, TRACE_HISTORY_BLOCK) : NULL;
            blocks_left -= block != NULL;
            intervals->is_damaged |= next && !block;
        }
        must(interval->growths.is_out_of_memory ? NULL : interval);
        ref = first->older;
    }
    vector_reverse(&intervals->list);
}

struct trace_intervals intervals_read(const struct trace *trace, bool with_list)
{
    struct trace_intervals intervals = {.root = trace_first(trace, TRACE_HISTORY)};
    if (intervals.root)
        intervals.end_ns = end_of(trace, intervals.root);
    if (intervals.root && with_list)
        read_list(trace, &intervals);
    return intervals;
}

void intervals_free(struct trace_intervals *intervals)
{
    vector_each(interval, &intervals->list)
        free(interval->growths.bytes.items);
    free(intervals->list.items);
}

void trace_each_counter(const struct trace *trace, counted_word_visitor *visit, void *data)
{
    const struct trace_header *header = (const void *)trace->bytes;
    for (size_t i = 0; i < TRACE_TALLY_SLOTS && trace->size >= sizeof *header; i++)
        visit(data, &header->tallies[i], i, false);
    for (uint32_t kind = 0; kind < sizeof trace->first / sizeof *trace->first; kind++)
        trace_each(ref, trace, kind)
            counted_words(kind, trace_body(trace, ref, kind), visit, data);
}

/* The arrays have a value for each word of the trace. */
struct cut {
    uint64_t *words, *at_start, *at_end;
    bool has_open_interval, starts_after_open_interval;
};

static void cut_word(void *data, const uint64_t *counter, size_t slot, bool is_double)
{
    (void)slot;
    const struct cut *cut = data;
    size_t word = counter - cut->words;
    union {
        uint64_t number;
        double real;
    } start = {cut->starts_after_open_interval ? *counter : cut->at_start[word]},
      end = {cut->has_open_interval ? *counter : cut->at_end[word]};
    if (is_double)
        end.real = end.real > start.real ? end.real - start.real : 0;
    else
        end.number = end.number > start.number ? end.number - start.number : 0;
    cut->words[word] = end.number;
}

void trace_cut_to(struct trace *trace, const struct trace_intervals *intervals,
                  struct stretch stretch)
{
    size_t count = trace->size / sizeof(uint64_t);
    struct cut cut = {(uint64_t *)trace->bytes, must(calloc(count + 1, sizeof(uint64_t))),
                      .at_end = must(calloc(count + 1, sizeof(uint64_t)))};
    vector_each(interval, &intervals->list) {
        /* A stretch starts and ends between intervals, unless the process has merged two since. */
        uint64_t middle = interval->time.from_ns / 2 + interval->time.to_ns / 2;
        cut.starts_after_open_interval = middle < stretch.from_ns;
        cut.has_open_interval = interval->time.from_ns < stretch.to_ns;
        for (struct growth_cursor at = growth_cursor_of(&interval->growths);
             growth_next(&at) && at.growth.word < count;) {
            cut.at_start[at.growth.word] += middle < stretch.from_ns ? at.growth.amount : 0;
            cut.at_end[at.growth.word] += middle < stretch.to_ns ? at.growth.amount : 0;
        }
    }
    trace_each_counter(trace, cut_word, &cut);
    if (trace->size >= sizeof trace->header)
        memcpy(trace->header.tallies, ((struct trace_header *)trace->bytes)->tallies,
               sizeof trace->header.tallies);
    free(cut.at_start);
    free(cut.at_end);
}
