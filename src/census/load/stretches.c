/* Finds the stretch of time that --last stands for. */
#include "census/load/stretches.h"

#include "census/load/intervals.h"

typedef VECTOR(struct stretch) stretch_list;

/* Returns the time nearest to `ns` that is inside no interval, and earlier than `limit`. */
static uint64_t nearest_edge(const stretch_list *intervals, uint64_t ns, uint64_t limit)
{
    /* The intervals of several processes fit into each other, so the widest one decides. */
    struct stretch widest = {ns, ns};
    vector_each(each, intervals) {
        if (each->from_ns < ns && ns < each->to_ns) {
            widest.from_ns = each->from_ns < widest.from_ns ? each->from_ns : widest.from_ns;
            widest.to_ns = each->to_ns > widest.to_ns ? each->to_ns : widest.to_ns;
        }
    }
    return widest.to_ns < limit && widest.to_ns - ns < ns - widest.from_ns ? widest.to_ns
                                                                           : widest.from_ns;
}

static struct stretch stretch_until(const stretch_list *intervals, uint64_t start, uint64_t end,
                                    uint64_t ns)
{
    uint64_t from =
        end > start && end - start > ns ? nearest_edge(intervals, end - ns, end) : start;
    return (struct stretch){from > start ? from : start, end > start ? end : start};
}

char *stretches_of_last(const path_list *traces, uint64_t ns, struct stretch *last,
                        struct stretch *before)
{
    stretch_list all = {0};
    uint64_t start = UINT64_MAX;
    uint64_t end = 0;
    char *error = NULL;
    vector_each(path, traces) {
        struct trace trace;
        /* The census reports a trace that cannot be read. */
        if (trace_read_with_history(&trace, *path))
            continue;
        struct trace_intervals intervals = intervals_read(&trace, true);
        if (!intervals.root && !error)
            error = text_format(NO_HISTORY, *path);
        vector_each(interval, &intervals.list) {
            *APPEND(&all) = interval->time;
            start = interval->time.from_ns < start ? interval->time.from_ns : start;
        }
        end = intervals.end_ns > end ? intervals.end_ns : end;
        intervals_free(&intervals);
        trace_free(&trace);
    }
    *last = stretch_until(&all, start, end, ns);
    *before = stretch_until(&all, start, last->from_ns, last->to_ns - last->from_ns);
    free(all.items);
    return error;
}
