/* Reads the intervals of one trace's history. */
#pragma once

#include "census/load/options.h"
#include "trace/history.h"
#include "trace/reader.h"

#define NO_HISTORY "%s has no history, since an older kprof wrote it."

struct trace_interval {
    struct stretch time;
    struct growth_list growths; /* empty for the open interval, which is the last */
};

struct trace_intervals {
    const struct trace_history *root;   /* NULL in a trace that has no history */
    VECTOR(struct trace_interval) list; /* oldest first */
    uint64_t end_ns;                    /* now, or when the process ended or was last seen */
    bool is_damaged;
};

/* trace_read, but it tries again while the process is changing its history. */
const char *trace_read_with_history(struct trace *trace, const char *path);
/* Only `root` and `end_ns` are set without `with_list`. */
struct trace_intervals intervals_read(const struct trace *trace, bool with_list);
void intervals_free(struct trace_intervals *intervals);

/* Calls `visit` for every counter of the trace, as counted_words does. */
void trace_each_counter(const struct trace *trace, counted_word_visitor *visit, void *data);
/* Sets every counter of the trace to what it grew by in the stretch. */
void trace_cut_to(struct trace *trace, const struct trace_intervals *intervals,
                  struct stretch stretch);
