/* Defines what `kprof top` shows, on the full screen and as plain text or JSON. */
#include "commands/top/view.h"

#include "census/load/words.h"
#include "census/tables/kernel_tables.h"
#include "census/tables/report_table.h"

#include <time.h>

static int compare_rows(const void *left, const void *right, void *wanted)
{
    const struct row *a = *(struct row *const *)left;
    const struct row *b = *(struct row *const *)right;
    enum row_order by = *(enum row_order *)wanted;
    int order = by == ROWS_BY_ORIGIN ? strcmp(a->origin, b->origin) : 0;
    if (by == ROWS_BY_TIME)
        order = most_first(a->gpu.total_ns, b->gpu.total_ns);
    if (!order && by != ROWS_BY_LAUNCHES && by != ROWS_BY_NAME)
        order = most_first(a->pace.new_launches, b->pace.new_launches);
    if (!order && by != ROWS_BY_NAME)
        order = most_first(a->pace.launches, b->pace.launches);
    return order ? order : strcmp(a->label, b->label);
}

watched_list sorted_rows(const struct watch *watch, enum row_order order)
{
    watched_list rows = {0};
    vector_each(row, &watch->rows)
        if ((*row)->is_shown && (!(*row)->kernel.is_graph || (*row)->gpu.count))
            *APPEND(&rows) = *row;
    vector_sort_with(&rows, compare_rows, &order);
    return rows;
}

static char *rate_text(const struct watch *watch, const struct pace *pace)
{
    double rate = watch_rate(watch, pace);
    if (isnan(rate))
        return text_format("-");
    if (rate > 0 && rate < 100)
        return rate < 0.05 ? text_format("<0.1") : text_format("%.1f", rate);
    return text_format("%s",
                       COUNT_TEXT(rate < (double)INT64_MAX ? (uint64_t)(rate + 0.5) : INT64_MAX));
}

char *run_line(const struct watch *watch)
{
    char *line = local_time_text(watch->at_ns, false);
    if (!watch->processes) {
        text_append(&line, "  ", "Waiting for a trace in %s", watch->follower.asked);
        return line;
    }
    text_append(&line, "  ", "%s", COUNTED(watch->processes, "process", "processes"));
    text_join(&line, ", ",
              watch->running ? text_format("%s", COUNTED(watch->running, "running", "running"))
                             : text_format("ended"));
    text_append(&line, "  ", "%s", watch->follower.run);
    return line;
}

/* Other stories depend on the time, and the details are not read again for that. */
char *crash_line(const struct watch *watch)
{
    const struct story *story = watch->details.stories.items;
    return story && story->state <= STATE_OUT_OF_MEMORY ? text_format("%s", story->text) : NULL;
}

static double busy_share(const struct watch *watch)
{
    bool is_known = watch->timed.to_ns && watch->time.busy_ns != COUNT_UNKNOWN;
    return is_known ? fraction_of(watch->time.busy_ns, watch->time.wall_ns) : NAN;
}

char *totals_line(const struct watch *watch)
{
    const struct totals *totals = &watch->details.totals;
    char *line = NULL;
    if (!isnan(watch_rate(watch, &watch->total))) {
        line = rate_text(watch, &watch->total);
        text_append(&line, " launches/s over ", "%s", DURATION_TEXT(watch->interval_ns));
    } else {
        line = text_format("Rate not measured");
    }
    if (!isnan(busy_share(watch)))
        text_append(&line, ", ", "GPU %s busy", SHARE_TEXT(busy_share(watch)));
    text_append(&line, watch->details.exact ? "; " : "; at least ", "%s",
                COUNTED(watch->total.launches, "launch", "launches"));
    text_append(&line, " of ", "%s",
                COUNTED(watch->rows.count - watch->graphs, "kernel", "kernels"));
    text_append(&line, ", ", "%s", COUNTED(all_compiles(totals), "compile", "compiles"));
    text_append(&line, ", ", "%s", COUNTED(totals->loads, "load", "loads"));
    return line;
}

static char *step_text(const struct code_event *entry)
{
    const struct load *load = entry->load;
    char *text = NULL;
    if (!load)
        text = text_format("%s", compiler_name(entry->build->compiler));
    else if (load->image.format == TRACE_IMAGE_PTX)
        text = text_format("PTX compile");
    else if (load->unseen_compiler)
        text = text_format("%s load", load->unseen_compiler);
    else
        text = text_format("load");
    if (entry->event->result)
        text_append(&text, ", ", "failed");
    if (!load && entry->build->repeat)
        text_append(&text, ", ", "repeat");
    if (entry->event->late)
        text_append(&text, ", ", "late");
    return text;
}

static char *subject_text(const struct code_event *entry)
{
    const kernel_list *kernels = &entry->event->kernels;
    if (kernels->count > 1)
        return text_format("%s +%zu", kernels->items[0]->label, kernels->count - 1);
    if (kernels->count)
        return text_format("%s", kernels->items[0]->label);
    if (!entry->load && is_framework_compile(entry->build) && entry->build->program)
        return text_format("%s", entry->build->program);
    const char *file = entry->load ? entry->load->file : entry->build->program;
    return text_format("(%s)", file ? basename(file) : "no name yet");
}

static const struct watch *watch_of(const struct view *view)
{
    return view->context;
}

static struct value share_of(const struct row *row, const struct watch *watch)
{
    if (isnan(watch_rate(watch, &watch->total)) || !watch->total.new_launches)
        return as_text("-");
    return take_text(text_format(
        "%s", SHARE_TEXT(fraction_of(row->pace.new_launches, watch->total.new_launches))));
}

static struct value gpu_share(const struct row *row, const struct watch *watch)
{
    return known_if(row->gpu.count, as_real(fraction_of(row->gpu.total_ns, watch->gpu.total_ns)));
}

/* Replays are not launches, and a graph's kernels have their own rows. */
static struct value unless_graph(const struct row *row, struct value value)
{
    return known_if(!row->kernel.is_graph, value);
}

/* JSON lists the graphs apart, as a report does. */
DEFINE_ROW_TEST(is_kernel_row, struct row, !it->kernel.is_graph || is_for_people(view))
DEFINE_ROW_TEST(is_graph_row, struct row, it->kernel.is_graph)

/* clang-format off */

#define TIME_COLUMNS(X)                                                                            \
    X(gpu_ns, NULL, NS, IN_JSON, known_if(it->gpu.count, as_count(it->gpu.total_ns)))              \
    X(gpu_error_ns, NULL, NS, IN_JSON, unless_zero(gpu_time_error(&it->gpu)))

#define ROW_TIME_COLUMNS(X)                                                                        \
    TIME_COLUMNS(X)                                                                                \
    X(gpu_share, "GPU TIME", FRACTION, IN_JSON, gpu_share(it, watch_of(view)))

#define PACE_COLUMNS(X, pace)                                                                      \
    X(launches, NULL, COUNT, IN_JSON, as_count((pace).launches))                                   \
    X(new_launches, NULL, COUNT, IN_JSON,                                                          \
      known_if(!isnan(watch_rate(watch_of(view), &(pace))), as_count((pace).new_launches)))        \
    X(launches_per_s, NULL, REAL, IN_JSON, as_real(watch_rate(watch_of(view), &(pace))))

#define RATE_COLUMNS(X)                                                                            \
    X(symbol, NULL, NAME, IN_JSON, as_text(it->symbol))                                            \
    X(label, "KERNEL", NAME, IN_JSON, as_text(it->label))                                          \
    X(origin, "ORIGIN", WORDS, IN_JSON, as_text(it->origin))                                       \
    PACE_COLUMNS(X, it->pace)                                                                      \
    X(rate, "RATE/S", FIGURE, IN_LAYOUT,                                                           \
      unless_graph(it, take_text(rate_text(watch_of(view), &it->pace))))                           \
    X(share, "SHARE", FIGURE, IN_LAYOUT, unless_graph(it, share_of(it, watch_of(view))),           \
      .is_detail = true)                                                                           \
    X(so_far, "LAUNCHES", COUNT, IN_LAYOUT, unless_graph(it, as_count(it->pace.launches)),         \
      .is_detail = true)                                                                           \
    RESOURCE_COLUMNS(X, &it->kernel)                                                               \
    ROW_TIME_COLUMNS(X)
DEFINE_TABLE(rate_table, struct row, RATE_COLUMNS, .top_applies_to = IN_ALL,
    .is_listed = is_kernel_row, .text_layout = "gpu_share rate share so_far label origin");

#define GRAPH_COLUMNS(X) X(label, NULL, NAME, IN_JSON, as_text(it->symbol)) ROW_TIME_COLUMNS(X)
DEFINE_TABLE(graph_time_table, struct row, GRAPH_COLUMNS, .is_listed = is_graph_row);

#define RECENT_COMPILE_COLUMNS(X)                                                                  \
    X(at, "AT", FIGURE, IN_TEXT, take_text(local_time_text(it->event->at_ns, false)))              \
    X(pid, "PID", FIGURE, IN_TEXT, as_text(it->event->process->tag), .is_detail = true)            \
    X(ns, "TOOK", NS, IN_TEXT, as_count(it->event->ns), .is_detail = true)                         \
    X(subject, "COMPILED", NAME, IN_TEXT, take_text(subject_text(it)))                             \
    X(step, "STEP", WORDS, IN_TEXT, take_text(step_text(it)))
DEFINE_TABLE(recent_compile_table, struct code_event, RECENT_COMPILE_COLUMNS);

#define TOTALS_COLUMNS(X)                                                                          \
    X(kernels, NULL, COUNT, IN_JSON, as_count(it->rows.count - it->graphs))                        \
    X(compiles, NULL, COUNT, IN_JSON, as_count(census->totals.compiles))                           \
    X(loads, NULL, COUNT, IN_JSON, as_count(census->totals.loads))                                 \
    X(processes, NULL, COUNT, IN_JSON, as_count(it->processes))                                    \
    X(running, NULL, COUNT, IN_JSON, as_count(it->running))                                        \
    PACE_COLUMNS(X, it->total)                                                                     \
    TIME_COLUMNS(X)                                                                                \
    X(busy_share, NULL, FRACTION, IN_JSON, as_real(busy_share(it)))                                \
    X(gpu_interval_ns, NULL, NS, IN_JSON, unless_zero(it->timed.to_ns - it->timed.from_ns))
DEFINE_TABLE(watch_table, struct watch, TOTALS_COLUMNS);

#define READING_COLUMNS(X)                                                                         \
    X(schema, NULL, ID, IN_JSON, as_number(JSON_SCHEMA))                                           \
    X(run, NULL, NAME, IN_JSON, take_text(text_valid(watch_of(view)->follower.run)))               \
    X(time_ns, NULL, NS, IN_JSON, as_count(watch_of(view)->at_ns))                                 \
    X(interval_ns, NULL, NS, IN_JSON, unless_zero(watch_of(view)->interval_ns))                    \
    X(exact, NULL, FLAG, IN_JSON, as_number(census->exact))                                        \
    X(notes, NULL, LIST, IN_JSON, POINTERS(census->notes), .table = &text_table)                   \
    X(totals, NULL, OBJECT, IN_JSON, as_object(watch_of(view)), .table = &watch_table)             \
    X(kernels, NULL, LIST, IN_JSON, POINTERS(it->kernels), .table = &rate_table)                   \
    X(new_compiles, NULL, LIST, IN_JSON, POINTERS(it->new_code.compiles), .table = &compile_table) \
    X(new_links, NULL, LIST, IN_JSON, POINTERS(it->new_code.links), .table = &link_table)          \
    X(new_loads, NULL, LIST, IN_JSON, POINTERS(it->new_code.loads), .table = &load_table)          \
    X(graphs, NULL, LIST, IN_JSON, POINTERS(it->kernels), .table = &graph_time_table)          \
    X(crash, NULL, WORDS, IN_JSON, take_text(crash_line(watch_of(view))))                          \
    X(new_framework_compiles, NULL, LIST, IN_JSON, POINTERS(it->new_code.framework_compiles),      \
      .table = &framework_compile_table)
DEFINE_TABLE(reading_table, struct reading, READING_COLUMNS);
